#include "databases/sqlite/type_map.h"

#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "databases/sql_dialect.h"

namespace tablepub::sqlite {
namespace {

using arrow::TimeUnit;

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

Type temporal_type(std::string_view name, std::span<const int> numbers) {
  const auto unit = !numbers.empty() && numbers[0] > 6 ? TimeUnit::NANO : TimeUnit::MICRO;
  if (name.starts_with("timestamp") || name.starts_with("datetime")) {
    return timestamp_type(unit, has_any(name, {"tz", "with time zone", "offset"}));
  }
  if (name == "date") return arrow::date32();
  return name == "time" || name.starts_with("time(") ? arrow::time64(unit) : nullptr;
}

}  // namespace

std::string declare(const Type& type, bool strict_table) {
  using Id = arrow::Type;
  const Id::type id = type->id();
  if ((arrow::is_integer(id) && id != Id::UINT64) || id == Id::DURATION) return "INTEGER";
  if (arrow::is_floating(id)) return "REAL";
  if (id == Id::BINARY || id == Id::FIXED_SIZE_BINARY) return "BLOB";
  if (id == Id::BOOL) return strict_table ? "INTEGER" : "BOOLEAN";
  if (strict_table) return "TEXT";
  if (id == Id::DATE32) return "DATE";
  if (id == Id::TIMESTAMP || arrow::is_time(id)) {
    return fmt::format("{}{}",
                       id != Id::TIMESTAMP ? "TIME"
                       : is_zoned(*type)   ? "TIMESTAMPTZ"
                                           : "TIMESTAMP",
                       ticks_per_second(*type) > 1'000'000 ? "(9)" : "");
  }
  // The word TEXT stops SQLite from rounding long decimals to doubles.
  if (id == Id::UINT64) return "DECIMAL_TEXT(20,0)";
  if (id != Id::DECIMAL128) return "TEXT";
  const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
  return fmt::format("DECIMAL{}({},{})", decimal.precision() > kExactDigits ? "_TEXT" : "", decimal.precision(),
                     decimal.scale());
}

void read_declaration(Column& column) {
  const std::string name = ascii_lower(column.declared);
  const std::vector<int> numbers = type_arguments(name);
  if (name.starts_with("decimal") || name.starts_with("numeric")) {
    const int scale = numbers.size() > 1 ? numbers[1] : 0;
    const bool sized =
        !numbers.empty() && numbers[0] >= std::max(1, scale) && numbers[0] <= kMaxDecimalDigits && scale >= 0;
    column.type = sized ? arrow::decimal128(numbers[0], scale) : nullptr;
  } else if (name.contains("int")) {
    column.type = has_any(name, {"point", "interval"}) ? nullptr : arrow::int64();
  } else if (has_any(name, {"char", "clob", "text"})) {
    column.type = arrow::utf8();
    column.max_characters = numbers.empty() ? 0 : numbers[0];
  } else if (name.contains("blob")) {
    column.type = arrow::binary();
  } else if (has_any(name, {"real", "floa", "doub"})) {
    column.type = arrow::float64();
  } else if (name.starts_with("bool")) {
    column.type = arrow::boolean();
  } else {
    column.type = temporal_type(name, numbers);
  }
}

std::string respelling(const std::string& value, const Type& type) {
  const std::string declared = declare(type, false);
  const bool as_text = declared.starts_with("TIME") || declared == "DATE" || declared.starts_with("DECIMAL_TEXT");
  return as_text ? fmt::format("_tablepub_respell({}, '{}')", value, type_name(type)) : value;
}

bool converts_text(std::string_view declared) {
  const std::string name = ascii_lower(declared);
  return name.contains("int") || !(name.empty() || has_any(name, {"char", "clob", "text", "blob"}));
}

}  // namespace tablepub::sqlite
