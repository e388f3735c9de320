#pragma once

#include "databases/mysql/connection.h"

namespace tablepub::mysql {

std::unique_ptr<QueryResult> read(Connection& connection, const std::string& sql);

}  // namespace tablepub::mysql
