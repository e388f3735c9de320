#pragma once

#include <string>

#include "core/target.h"

namespace tablepub {

// Refuses what this kind of target can never do, before anything is run or read.
void check_capabilities(const Output& output, const Capabilities& can, const std::string& target);

// What the mode means for the target as it is. Fails where the mode does not allow it.
Mode choose_action(const Output& output, const TargetState& state, const Capabilities& can, const std::string& target);

// The one place that knows the write modes and schema strategies. It has no effects, and leaves partition_values empty.
Plan make_plan(const Columns& input, const Output& output, const TargetState& state, const Capabilities& can,
               const std::string& target);

}  // namespace tablepub
