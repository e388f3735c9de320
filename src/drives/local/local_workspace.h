#pragma once

#include "drives/drive.h"

namespace tablepub {

// Its staged files are paths, which other libraries may write too.
std::unique_ptr<Workspace> make_local_workspace(const Claim& claim, Context& context);

}  // namespace tablepub
