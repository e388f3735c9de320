#pragma once

#include "databases/database.h"

namespace tablepub {

// The database outlives the target.
std::unique_ptr<Target> make_table_target(Database& database, Context& context);

}  // namespace tablepub
