#pragma once

#include "databases/mysql/connection.h"
#include "databases/mysql/type_map.h"

// What a server says about its tables.
namespace tablepub::mysql {

std::string fit_name(const std::string& name);

Table find_table(Connection& connection, const std::string& given);
// Empty if there is no such table, or if this user has no right on it.
std::string kind_of(Connection& connection, const Table& table);
// Also of a temporary table.
std::vector<Held> held_columns(Connection& connection, const Table& table);
TargetState describe(Connection& connection, const Table& table);
// Fails if a rollback would not undo changes to the table's rows.
void require_transactions(Connection& connection, const Table& table);
std::vector<std::string> attachments(Connection& connection, const Table& table);
std::vector<std::string> dependants(Connection& connection, const Table& table, std::span<const std::string> lost);
std::vector<Catalogue::Cascade> cascades(Connection& connection, const Table& table);
std::vector<Catalogue::Partition> partitions(Connection& connection, const Table& table);
// What follows the type in the column's definition. MODIFY would drop whatever it does not repeat.
std::string column_attributes(Connection& connection, const Table& table, const Column& column);

}  // namespace tablepub::mysql
