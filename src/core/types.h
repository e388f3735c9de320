#pragma once

#include <arrow/type.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tablepub {

using Type = std::shared_ptr<arrow::DataType>;

inline constexpr int kMaxColumns = 20'000;
inline constexpr int kMaxDecimalDigits = 38;

struct Column {
  std::string name;
  Type type;                   // Null in a target's column that takes any type, as a CSV file's do.
  Type tightest;               // For numbers read from text: the smallest decimal type that holds them.
  int64_t longest = 0;         // For text that was scanned: the characters in its longest value.
  bool type_given = false;     // By --type.
  bool type_is_loose = false;  // The target does not declare it; its values suggest it.
  std::string comment;
  bool nullable = true;
  bool fills_itself = false;  // By a default or an identity.
  bool generated = false;     // Computed by the target; it cannot be written.
  int64_t max_characters = 0;
  std::string declared;   // The database's own name for the type.
  std::string dialect;    // Of a query's column: where `declared` is understood.
  std::string staged_as;  // Of a table's column: its type and collation in a staging table.
};

using Columns = std::vector<Column>;

std::vector<std::string> names_of(const Columns& columns);

// Types as users write and read them: `int64`, `decimal(12,2)`, `timestamptz`.
Type parse_type(std::string_view name);
std::string type_name(const Type& type);

Type timestamp_type(arrow::TimeUnit::type unit, bool zoned);
bool is_zoned(const arrow::DataType& type);
bool is_text(const Type& type);
// The unit of a time, timestamp or duration, in ticks a second.
int64_t ticks_per_second(const arrow::DataType& type);

// "uuid" or "json" if the column is one by its Arrow type or in the database that it comes from.
std::string logical_type(const Column& column);

// The narrowest type that is meant to hold the values of both. Text if there is no other.
Type widen(const Type& a, const Type& b);
// The same, but `held` stays as it is, or stays a decimal, where the input's values allow.
Type widen_for(const Type& held, const Column& input);

}  // namespace tablepub
