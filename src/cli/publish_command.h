#pragma once

#include "cli/commands.h"

namespace tablepub {

int run_publish(const Invocation& invocation);
int run_retry(const Invocation& invocation);

}  // namespace tablepub
