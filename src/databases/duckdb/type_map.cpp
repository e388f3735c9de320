#include "databases/duckdb/type_map.h"

#include <arrow/type_traits.h>

#include <algorithm>

#include "core/text.h"
#include "databases/sql_dialect.h"

namespace tablepub::duckdb {
namespace {

using Form = Limits::Form;
using Id = arrow::Type;

// Without the names of fields and the labels of enums, which are quoted if they could be taken for a type.
std::vector<std::string> words_of(const std::string& declared) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : declared) {
    if (quote != 0 || c == '"' || c == '\'') {
      quote = quote == 0 ? c : quote == c ? '\0' : quote;
    } else if (is_letter(c) || is_digit(c) || c == '_') {
      words.back() += c;
    } else {
      words.emplace_back();
    }
  }
  return words;
}

}  // namespace

bool travels_as_arrow(const std::string& declared) {
  constexpr std::array kOthers = {"HUGEINT",  "UHUGEINT", "BIGNUM",  "BIT",     "ENUM",
                                  "INTERVAL", "UNION",    "VARIANT", "GEOMETRY"};
  return !declared.contains("TIME WITH") && std::ranges::none_of(words_of(declared), [&](const std::string& word) {
    return std::ranges::contains(kOthers, word);
  });
}

HeldColumn read_declaration(const std::string& declared, const Type& type) {
  HeldColumn held{.column = {.type = type, .declared = declared, .staged_as = declared},
                  .ask_server = !travels_as_arrow(declared)};
  Limits& limits = held.limits;
  const std::string name = declared.substr(0, declared.find('['));
  if (type->id() == Id::FIXED_SIZE_LIST) held.column.type = arrow::list(type->field(0)->type());
  if (name == "UUID" || name == "JSON") limits.form = name == "UUID" ? Form::kUuid : Form::kJson;
  if (declared == "HUGEINT" || declared == "UHUGEINT" || declared == "BIGNUM") {
    held.column.type = nullptr;
    limits = {.form = Form::kNumber, .places = 0, .finite = true};
  }
  if (declared == "INTERVAL") held.column.type = nullptr;
  if (declared == "INTERVAL" || declared == "TIME WITH TIME ZONE") limits = {.form = Form::kDuration, .time_digits = 6};
  return held;
}

std::string declare(const Column& column) {
  if (column.dialect == "duckdb") return column.declared;
  if (const std::string logical = logical_type(column); !logical.empty()) return logical;
  const arrow::DataType& type = *column.type;
  const auto child = [&](int index) { return declare({.type = type.field(index)->type()}); };
  if (arrow::is_integer(type.id())) {
    constexpr std::array kNames = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"};
    return fmt::format("{}{}", arrow::is_signed_integer(type.id()) ? "" : "U",
                       kNames[std::countr_zero(static_cast<unsigned>(type.byte_width()))]);
  }
  switch (type.id()) {
    case Id::BOOL: return "BOOLEAN";
    case Id::FLOAT: return "FLOAT";
    case Id::DOUBLE: return "DOUBLE";
    case Id::DECIMAL128: return type_name(column.type);
    case Id::DATE32: return "DATE";
    case Id::TIME32:
    case Id::TIME64: return ticks_per_second(type) > 1'000'000 ? "TIME_NS" : "TIME";
    case Id::TIMESTAMP:
      return is_zoned(type) ? "TIMESTAMPTZ" : ticks_per_second(type) > 1'000'000 ? "TIMESTAMP_NS" : "TIMESTAMP";
    case Id::DURATION: return "INTERVAL";
    case Id::BINARY:
    case Id::FIXED_SIZE_BINARY: return "BLOB";
    case Id::LIST:
    case Id::FIXED_SIZE_LIST: return child(0) + "[]";
    case Id::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return fmt::format("MAP({}, {})", declare({.type = map.key_type()}), declare({.type = map.item_type()}));
    }
    case Id::STRUCT: {
      std::vector<std::string> fields;
      for (int i = 0; i < type.num_fields(); ++i)
        fields.push_back(enclosed(type.field(i)->name(), '"') + ' ' + child(i));
      return fields.empty() ? "JSON" : fmt::format("STRUCT({})", join(fields));
    }
    default: return "VARCHAR";
  }
}

}  // namespace tablepub::duckdb
