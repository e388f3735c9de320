#pragma once

#include "databases/database.h"

namespace tablepub {

// The table name that the job's first source suggests. Empty if it suggests none.
std::string suggested_table(const Job& job);

std::unique_ptr<Target> make_table_target(std::unique_ptr<Database> database, Context& context);

}  // namespace tablepub
