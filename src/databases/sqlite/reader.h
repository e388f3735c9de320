#pragma once

#include "databases/session.h"
#include "databases/sqlite/connection.h"

namespace tablepub::sqlite {

std::unique_ptr<QueryResult> read(const Connection& connection, const std::string& sql);

}  // namespace tablepub::sqlite
