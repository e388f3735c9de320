#pragma once

#include "cli/commands.h"

namespace tablepub {

int run_completion(const Invocation& invocation);

}  // namespace tablepub
