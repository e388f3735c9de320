#pragma once

#include <string>
#include <vector>

namespace tablepub {

// Returns the exit status.
int run_command_line(std::vector<std::string> arguments);

}  // namespace tablepub
