#pragma once

#include "databases/database.h"

namespace tablepub {

// What the target and its stager share during one attempt at staging.
struct TableWork {
  Database& database;
  Context& context;
  Table table;
  Table aside;  // Where a new table is built, if not in its place.
  bool exists = false;
  std::vector<std::string> old_columns;
  bool is_aside = false;
  bool is_apart = false;  // It is not undone with the transaction.
  Receipt receipt;

  // Makes way for a new table, which --ddl may have to make in its place. Returns the name to create it under.
  const Table& make_way(bool in_place);
  // Runs a statement that defines the new table.
  void define(const std::string& sql);
};

// Carries out the plan in the open transaction, but for a switch that would commit it.
std::unique_ptr<Stager> make_table_stager(TableWork& work, const Plan& plan);

}  // namespace tablepub
