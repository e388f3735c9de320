#pragma once

#include "databases/database.h"

namespace tablepub {

// Drops a table that is being replaced, and tells the user and the receipt what goes with it.
void drop_table(Database& database, const std::string& table, Context& context, Receipt& receipt);

// Carries out the plan in the open transaction. The receipt starts as `prelude`.
std::unique_ptr<Stager> make_table_stager(Database& database, const std::string& table, const Plan& plan,
                                          Context& context, Receipt prelude);

}  // namespace tablepub
