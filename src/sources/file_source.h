#pragma once

#include <memory>

#include "core/context.h"
#include "core/source.h"

namespace tablepub {

// The job's files as one table. Opening it looks at the head of each.
std::unique_ptr<Source> open_files(Context& context);

}  // namespace tablepub
