#pragma once

#include "databases/catalogue.h"
#include "databases/duckdb/connection.h"
#include "databases/value_checks.h"

// What the attached file says about its tables.
namespace tablepub::duckdb {

std::string quote(const Table& table);
// A condition for DuckDB's catalogue functions.
std::string is(const Table& table, const char* name = "table_name");

std::vector<HeldColumn> held_columns(const Connection& connection, const Table& table);
TargetState describe(const Connection& connection, const Table& table);
std::vector<std::string> attachments(const Connection& connection, const Table& table);
Catalogue::Faults broken_views(const Connection& connection);
void advance_sequences(const Connection& connection, const Table& table, const Columns& columns, Context& context);

}  // namespace tablepub::duckdb
