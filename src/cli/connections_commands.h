#pragma once

#include "cli/commands.h"

namespace tablepub {

int run_connections_add(const Invocation& invocation);
int run_connections_list(const Invocation& invocation);
int run_connections_test(const Invocation& invocation);
int run_connections_remove(const Invocation& invocation);

}  // namespace tablepub
