#include "databases/mysql/type_map.h"

#include <arrow/type_traits.h>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "databases/sql_dialect.h"

namespace tablepub::mysql {
namespace {

using Form = Limits::Form;
using Id = arrow::Type;

// Bytes are spelled \x00ff.
constexpr const char* kFromHex = "UNHEX(SUBSTR({0}, 3))";

// Of enum('a','it''s').
std::vector<std::string> labels_of(std::string_view declared) {
  std::vector<std::string> labels;
  bool quoted = false;
  for (size_t i = 0; i < declared.size(); ++i) {
    const char c = declared[i];
    if (quoted && (c == '\\' || declared.substr(i, 2) == "''")) {
      const char next = declared[++i];
      labels.back() += next == 'n' ? '\n' : next == 'r' ? '\r' : next == '0' ? '\0' : next;
    } else if (c == '\'') {
      quoted = !quoted;
      if (quoted) labels.emplace_back();
    } else if (quoted) {
      labels.back() += c;
    }
  }
  return labels;
}

bool read_number_type(const std::string& name, const std::string& declared, std::span<const int> numbers, Held& held) {
  static const std::map<std::string, int> kBits = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
  const bool is_unsigned = declared.contains("unsigned");
  Type& type = held.column.type;
  Limits& limits = held.limits;
  if (declared == "tinyint(1)" || declared == "bit(1)") {
    type = arrow::boolean();
    // It is MySQL's boolean, but also holds other numbers.
    held.column.type_is_loose = name == "tinyint";
  } else if (const auto bits = kBits.find(name); bits != kBits.end()) {
    type = parse_type(fmt::format("{}int{}", is_unsigned ? "u" : "", bits->second == 24 ? 32 : bits->second));
    if (bits->second == 24)
      limits.range = is_unsigned ? std::pair(0, (1 << 24) - 1) : std::pair(-(1 << 23), (1 << 23) - 1);
  } else if (name == "bit") {
    type = numbers[0] < 64 ? arrow::int64() : arrow::uint64();
    if (numbers[0] < 64) limits.range = {0, INT64_MAX >> (63 - numbers[0])};
  } else if (name == "year") {
    type = arrow::int16();
    limits.range = {1901, 2155};
  } else if (name != "decimal" && name != "float" && name != "double") {
    return false;
  } else if (numbers.size() < 2) {
    type = name == "float" ? arrow::float32() : arrow::float64();
  } else if (numbers[0] <= kMaxDecimalDigits) {
    type = arrow::decimal128(numbers[0], numbers[1]);
  } else {
    type = nullptr;
    limits = {.form = Form::kNumber, .whole_digits = numbers[0] - numbers[1], .places = numbers[1]};
  }
  limits.finite = true;
  if (name == "bit") held.expression = "CAST({0} AS UNSIGNED)";
  return true;
}

bool read_time_type(const std::string& name, std::span<const int> numbers, Held& held) {
  if (name != "date" && name != "datetime" && name != "timestamp" && name != "time") return false;
  held.column.type = parse_type(name == "timestamp" ? "timestamptz" : name);
  held.limits.time_digits = numbers.empty() ? 0 : numbers[0];
  // It also holds spans of many hours, which --type can let through as text.
  held.column.type_is_loose = name == "time";
  if (name != "time") held.limits.range = four_digit_years(*held.column.type);
  if (name == "timestamp") held.limits.range = {1'000'000, int64_t{INT32_MAX} * 1'000'000 + 999'999};
  return true;
}

void read_string_type(const std::string& name, const std::string& declared, std::span<const int> numbers, Held& held) {
  Limits& limits = held.limits;
  if (name.ends_with("text") || name.ends_with("blob"))
    limits.max_bytes = name.starts_with("tiny")     ? 255
                       : name.starts_with("medium") ? 16'777'215
                       : name.starts_with("long")   ? INT64_MAX
                                                    : 65'535;
  if (name.ends_with("blob") || name.ends_with("binary")) {
    held.column.type = arrow::binary();
    held.expression = kFromHex;
    if (!numbers.empty()) limits.max_bytes = numbers[0];
    if (name == "binary") limits.min_bytes = numbers[0];
  } else if (name.ends_with("char")) {
    held.column.max_characters = numbers[0];
    limits.no_final_space = name == "char";
  } else if (name == "enum" || name == "set") {
    limits.form = name == "enum" ? Form::kLabel : Form::kLabelSet;
    limits.labels = labels_of(declared);
  } else if (name == "json" || name == "uuid") {
    limits.form = name == "json" ? Form::kJson : Form::kUuid;
    limits.finite = true;
  } else if (name.starts_with("geom") || name.ends_with("point") || name.ends_with("linestring") ||
             name.ends_with("polygon")) {
    // It takes its own bytes, as it is read, or text such as POINT(1 2).
    held.column.type = nullptr;
    held.column.type_is_loose = true;
    held.expression = fmt::format("IF(LEFT({{0}}, 2) = '\\\\x', {}, ST_GeomFromText({{0}}))", kFromHex);
  }
}

}  // namespace

Held read_declaration(const std::string& declared, const std::string& collation) {
  static const std::map<std::string, const char*> kEncodings = {
      {"latin1", "CP1252"}, {"ascii", "ASCII"}, {"utf8", "UCS-2"}, {"utf8mb3", "UCS-2"}};
  Held held;
  held.column = {.type = arrow::utf8(),
                 .declared = declared,
                 .staged_as = declared + (collation.empty() ? "" : " COLLATE " + collation)};
  const std::string name = declared.substr(0, declared.find_first_of("( "));
  const std::vector<int> numbers = type_arguments(declared);
  if (!read_number_type(name, declared, numbers, held) && !read_time_type(name, numbers, held))
    read_string_type(name, declared, numbers, held);
  if (const auto encoding = kEncodings.find(collation.substr(0, collation.find('_'))); encoding != kEncodings.end())
    held.limits.encoding = encoding->second;
  return held;
}

std::string declare(const Column& column, size_t key_parts, bool is_mariadb) {
  constexpr size_t kKeyBytes = 3072;
  const arrow::DataType& type = *column.type;
  const std::string logical = logical_type(column);
  if (logical == "uuid") return "CHAR(36)";
  // MySQL's JSON rounds long numbers, which decimals in nested values may be.
  if (logical == "json" || (arrow::is_nested(type.id()) && !type.ToString().contains("decimal"))) return "JSON";
  if (arrow::is_integer(type.id())) {
    constexpr std::array kNames = {"TINYINT", "SMALLINT", "INT", "BIGINT"};
    return fmt::format("{}{}", kNames[std::countr_zero(static_cast<unsigned>(type.byte_width()))],
                       arrow::is_signed_integer(type.id()) ? "" : " UNSIGNED");
  }
  switch (type.id()) {
    case Id::BOOL: return "BOOLEAN";
    case Id::DURATION: return "BIGINT";
    case Id::FLOAT: return "FLOAT";
    case Id::DOUBLE: return "DOUBLE";
    case Id::DATE32: return "DATE";
    case Id::TIME32:
    case Id::TIME64: return "TIME(6)";
    // Without NULL, older servers would give it the current time whenever its row changes.
    case Id::TIMESTAMP:
      return !is_zoned(type) ? "DATETIME(6)"
             : key_parts > 0 ? "TIMESTAMP(6) DEFAULT '2000-01-01'"
                             : "TIMESTAMP(6) NULL";
    case Id::BINARY:
    case Id::FIXED_SIZE_BINARY: return key_parts > 0 ? fmt::format("VARBINARY({})", kKeyBytes / key_parts) : "LONGBLOB";
    default: break;
  }
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type);
      decimal != nullptr && decimal->precision() <= 65 && decimal->scale() <= 30)
    return fmt::format("DECIMAL({},{})", decimal->precision(), decimal->scale());
  if (key_parts == 0) return "LONGTEXT CHARACTER SET utf8mb4";
  // By the usual collations a, A and "a " are one key.
  return fmt::format("VARCHAR({}) COLLATE {}", kKeyBytes / 4 / key_parts,
                     is_mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin");
}

}  // namespace tablepub::mysql
