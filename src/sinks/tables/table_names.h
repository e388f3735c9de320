#pragma once

#include <optional>
#include <string>

#include "databases/database.h"

namespace tablepub {

// The table name that the job's first source suggests. Empty if it suggests none.
std::string suggested_table(const Job& job);

// Where a job builds a new `table`. Without a job, it is how all such names start.
Table work_table(const Table& table, const std::string& schema, const std::string& job = "");

// A lone CREATE TABLE statement for `table`, with `name` in its place. Nothing if the SQL is anything else.
std::optional<std::string> renamed_ddl(const std::string& ddl, const Table& table, const std::string& name);

}  // namespace tablepub
