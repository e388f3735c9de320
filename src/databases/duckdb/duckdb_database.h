#pragma once

#include "databases/database.h"

namespace tablepub {

std::unique_ptr<Database> open_duckdb(const std::string& location, Context& context);

}  // namespace tablepub
