#pragma once

#include <string>

#include "cli/commands.h"

namespace tablepub {

std::string overview();
std::string help_for(const Command& command);
int run_reference(const Invocation& invocation);

}  // namespace tablepub
