#pragma once

#include <vector>

#include "sinks/tables/staging_table.h"

namespace tablepub {

// The statements that change the rows of a table `t`. They and the rows that go are noted in the receipt.
class RowChanges {
 public:
  RowChanges(Database& database, const Table& table, const Plan& plan, Receipt& receipt);

  void delete_all();
  // Deletes the partitions that have staged rows, by the values of these columns or, without any, the table's own.
  void delete_partitions(StagingTable& staged, std::span<const size_t> columns);
  // These return how many staged rows the table took.
  int64_t insert(StagingTable& staged, bool keep_order);
  int64_t merge(StagingTable& staged);

 private:
  void delete_own_partitions(StagingTable& staged);
  // Of the rows `t`, those that meet the condition with one of the rows `s` of `source`.
  void delete_joined(const std::string& source, const std::string& condition);
  void run_delete(const std::string& sql, const std::string& condition);
  void refuse_repeated_keys(StagingTable& staged);
  int64_t apply(StagingTable& staged, const std::function<std::string(const std::string&)>& make);
  std::string insert_from(const StagingTable& staged) const;
  // Of the table `t`, spelled as the staged rows `s` are.
  std::string held_value(size_t column) const;
  // The pattern once for each column, with its quoted name for {0}.
  std::string each(std::span<const size_t> columns, const std::string& pattern,
                   std::string_view separator = ", ") const;

  Database& database_;
  const SqlDialect& dialect_;
  const Table& table_;
  std::string name_;  // Quoted.
  const Plan& plan_;
  Receipt& receipt_;
  std::vector<size_t> all_columns_;
};

}  // namespace tablepub
