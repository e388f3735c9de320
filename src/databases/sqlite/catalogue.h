#pragma once

#include <string>
#include <vector>

#include "databases/database.h"
#include "databases/sqlite/connection.h"

// What a database says about its tables.
namespace tablepub::sqlite {

TargetState describe(const Connection& connection, const std::string& table);
bool is_strict(const Connection& connection, const std::string& table);
std::string create_statement(const Connection& connection, const std::string& table);
std::vector<std::string> attachments(const Connection& connection, const std::string& table);
Database::Faults faults_around(const Connection& connection, const std::string& table, bool rows_go, bool table_goes);

}  // namespace tablepub::sqlite
