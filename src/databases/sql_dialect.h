#pragma once

#include <string>
#include <string_view>

#include "core/types.h"

namespace tablepub {

// How one database's SQL differs, as far as data can say it.
struct SqlDialect {
  char quote = '"';
  size_t max_columns = kMaxColumns;
  // A name as it is if the database can hold it; else one that it can.
  std::string (*fit_name)(const std::string&) = nullptr;
  bool transactional_ddl = true;
  // DROP TABLE would block readers, so a replacement is built under another name.
  bool builds_aside = false;
  // The planner makes no hash tables of its own, so joins need an index on the staged rows.
  bool indexes_staging = false;
  // In these, {0} is the table, as `t`; {1} the rows `s`; {2} the condition; {3} the assignments; {4} on_conflict.
  std::string update_joined = "UPDATE{4} {0} AS t SET {3} FROM {1} s WHERE {2}";
  std::string delete_joined = "DELETE FROM {0} AS t WHERE EXISTS (SELECT 1 FROM {1} s WHERE {2})";
  std::string assignment = "{0} = s.{0}";
  // Text that compares by its characters, whatever its collation.
  std::string exact_text = "{0}";
  std::string before_select;  // In INSERT ... SELECT.
  std::string table_options;
};

// The text between two marks, with any of them inside it doubled.
std::string enclosed(std::string_view text, char mark);

// 16 hexadecimal digits, the same in every release.
std::string hash_of(std::string_view text);

// A prefix of `bytes` at most that ends in a hash of the name, so that two long names stay distinct in every run.
std::string shortened_name(const std::string& name, size_t bytes);

// The parts of `sales.orders` or `"a.b".c`, without their quotes.
std::vector<std::string> split_qualified_name(std::string_view name);

// "decimal(12, 2)" gives 12 and 2.
std::vector<int> type_arguments(std::string_view declared);

// The query without its final semicolon.
std::string bare_query(std::string_view sql);

}  // namespace tablepub
