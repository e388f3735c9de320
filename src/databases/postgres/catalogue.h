#pragma once

#include "databases/catalogue.h"
#include "databases/postgres/type_map.h"

// What a database says about its tables.
namespace tablepub::postgres {

std::string quote(const Table& table);
// An expression for the table's OID, which is NULL if there is no such table.
std::string oid_of(const Table& table);
std::string fit_name(const std::string& name);

Table find_table(const Connection& connection, const std::string& given);
std::vector<Held> held_columns(const Connection& connection, const Table& table);
TargetState describe(const Connection& connection, const Table& table);
std::vector<std::string> attachments(const Connection& connection, const Table& table);
std::vector<std::string> dependants(const Connection& connection, const Table& table);
std::vector<Catalogue::Cascade> cascades(const Connection& connection, const Table& table);
std::vector<Catalogue::Partition> partitions(const Connection& connection, const Table& table);

}  // namespace tablepub::postgres
