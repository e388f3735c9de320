#pragma once

#include "databases/database.h"

namespace tablepub {

// `location` is a path, or sqlite:// and a path.
std::unique_ptr<Database> open_sqlite(const std::string& location, Context& context);

}  // namespace tablepub
