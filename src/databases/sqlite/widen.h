#pragma once

#include <string>
#include <vector>

#include "core/types.h"
#include "databases/sqlite/connection.h"

namespace tablepub::sqlite {

// SQLite cannot alter a column's type, so the table is made again, with its rows, indexes and triggers.
// Returns the statements that did it.
std::vector<std::string> widen_columns(const Connection& connection, const std::string& table, const Columns& columns);

}  // namespace tablepub::sqlite
