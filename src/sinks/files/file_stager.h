#pragma once

#include "sinks/files/destination.h"

namespace tablepub {

// Its finish leaves the workspace ready to commit.
std::unique_ptr<Stager> make_file_stager(const Destination& destination, const Plan& plan, Workspace& workspace);

}  // namespace tablepub
