#pragma once

#include "databases/postgres/connection.h"

namespace tablepub::postgres {

std::unique_ptr<QueryResult> read(const Connection& connection, const std::string& sql);

}  // namespace tablepub::postgres
