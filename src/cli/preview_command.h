#pragma once

#include "cli/commands.h"

namespace tablepub {

int run_preview(const Invocation& invocation);

}  // namespace tablepub
