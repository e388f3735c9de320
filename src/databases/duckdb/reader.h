#pragma once

#include "databases/duckdb/connection.h"

namespace tablepub::duckdb {

std::unique_ptr<QueryResult> read(const Connection& connection, const std::string& sql);

}  // namespace tablepub::duckdb
