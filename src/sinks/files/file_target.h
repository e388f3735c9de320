#pragma once

#include "core/context.h"
#include "core/target.h"

namespace tablepub {

// The job's destination as a file, a folder, a template or a stream.
std::unique_ptr<Target> make_file_target(Context& context);

}  // namespace tablepub
