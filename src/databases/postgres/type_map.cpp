#include "databases/postgres/type_map.h"

#include <arrow/type_traits.h>

#include <map>

#include "core/text.h"
#include "databases/sql_dialect.h"
#include "formats/text/nested_text.h"

namespace tablepub::postgres {
namespace {

using Form = Limits::Form;
using Id = arrow::Type;

constexpr const char* kResolve = R"(
WITH RECURSIVE given AS ({}), step AS (
  SELECT n, type, typmod, 0 AS depth, false AS is_array, false AS is_domain FROM given
  UNION ALL
  SELECT n, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
         CASE WHEN typtype = 'd' THEN typtypmod ELSE typmod END, depth + 1, is_array OR typtype <> 'd',
         is_domain OR typtype = 'd'
  FROM step JOIN pg_catalog.pg_type t ON t.oid = type
  WHERE typtype = 'd' OR (typinput = 'pg_catalog.array_in'::regproc AND typdelim = ',' AND NOT is_array))
SELECT DISTINCT ON (n) pg_catalog.format_type(g.type, g.typmod), t.typname, pg_catalog.format_type(s.type, s.typmod),
       t.typnamespace = 'pg_catalog'::regnamespace, is_array, is_domain, t.typtype = 'e',
       CASE WHEN t.typtype = 'e' THEN ARRAY(SELECT enumlabel FROM pg_catalog.pg_enum WHERE enumtypid = t.oid) END,
       CASE WHEN t.typname = 'money' THEN scale(0::money::numeric) END
FROM step s JOIN given g USING (n) JOIN pg_catalog.pg_type t ON t.oid = s.type ORDER BY n, depth DESC)";

void read_numeric(std::span<const int> numbers, Held& held) {
  held.wire = Wire::kNumeric;
  const bool sized = numbers.size() == 2;
  if (sized && numbers[0] <= kMaxDecimalDigits && numbers[1] >= 0 && numbers[1] <= numbers[0]) {
    held.column.type = arrow::decimal128(numbers[0], numbers[1]);
    return;
  }
  held.column.type = nullptr;
  held.limits.form = Form::kNumber;
  held.limits.whole_digits = sized ? std::max(0, numbers[0] - numbers[1]) : 131'072;
  held.limits.places = sized ? numbers[1] : 16'383;
}

void read_fixed(const Type& type, std::span<const int> numbers, Held& held) {
  constexpr int64_t kFirstDay = -2'440'588;  // In 4714 BC.
  held.column.type = type;
  held.wire = Wire::kFixed;
  held.limits.time_digits = numbers.empty() ? 6 : numbers[0];
  if (type->id() == Id::DATE32) held.limits.range = {kFirstDay, 2'145'042'905};
  if (type->id() == Id::TIMESTAMP) held.limits.range = {kFirstDay * 86'400'000'000, INT64_MAX};
}

void read_built_in(const std::string& name, std::span<const int> numbers, Held& held) {
  static const std::map<std::string, const char*> kFixed = {{"bool", "boolean"},        {"int2", "int16"},
                                                            {"int4", "int32"},          {"int8", "int64"},
                                                            {"float4", "float32"},      {"float8", "double"},
                                                            {"date", "date"},           {"time", "time"},
                                                            {"timestamp", "timestamp"}, {"timestamptz", "timestamptz"}};
  if (const auto fixed = kFixed.find(name); fixed != kFixed.end()) {
    read_fixed(parse_type(fixed->second), numbers, held);
  } else if (name == "numeric") {
    read_numeric(numbers, held);
  } else if (name == "text" || name == "varchar" || name == "bpchar") {
    held.wire = Wire::kBytes;
    held.column.max_characters = numbers.empty() ? 0 : numbers[0];
  } else if (name == "bytea") {
    held.column.type = arrow::binary();
    held.wire = Wire::kBytes;
    held.limits.no_nul = false;
  } else if (name == "uuid") {
    held.wire = Wire::kUuid;
    held.limits.form = Form::kUuid;
  } else if (name == "json" || name == "jsonb") {
    held.wire = name == "json" ? Wire::kBytes : Wire::kJsonb;
    held.limits.form = Form::kJson;
  } else if (name == "interval" || name == "timetz") {
    if (name == "interval") held.column.type = nullptr;
    held.limits.form = Form::kDuration;
    held.limits.time_digits = numbers.empty() ? 6 : numbers[0];
  } else if (name == "name" || name == "char") {
    held.limits.max_bytes = name == "name" ? 63 : 1;
  }
}

}  // namespace

std::vector<Held> resolve_types(const Connection& connection, const std::string& types) {
  std::vector<Held> all;
  for (const Row& row : connection.query(fmt::format(kResolve, types))) {
    Held& held = all.emplace_back();
    held.column = {.type = arrow::utf8(), .declared = row[0]};
    held.limits.no_nul = true;
    if (row[3] == "t") read_built_in(row[1], type_arguments(row[2]), held);
    if (row[6] == "t") {
      held.wire = Wire::kBytes;
      held.limits.form = Form::kLabel;
      for (const Member& label : split_list(row[7]).value_or(std::vector<Member>()))
        held.limits.labels.push_back(label.text.value_or(""));
    }
    if (!row[8].empty()) {
      read_numeric(std::array{kMaxDecimalDigits + 1, std::stoi(row[8])}, held);
      held.wire = Wire::kOnlyText;
      held.is_money = true;
    }
    held.is_built_in = row[3] == "t" && row[5] == "f";
    held.ask_server = held.wire == Wire::kOnlyText || row[5] == "t";
    if (row[4] == "t") {
      held.column.type = arrow::list(held.column.type ? held.column.type : arrow::utf8());
      held.column.max_characters = 0;
      held.wire = Wire::kOnlyText;
      held.ask_server = false;
    }
  }
  return all;
}

std::string declare(const Column& column) {
  if (column.dialect == "postgresql") return column.declared;
  if (const std::string logical = logical_type(column); !logical.empty()) return logical;
  const arrow::DataType& type = *column.type;
  switch (type.id()) {
    case Id::BOOL: return "boolean";
    case Id::INT8:
    case Id::UINT8:
    case Id::INT16: return "smallint";
    case Id::UINT16:
    case Id::INT32: return "integer";
    case Id::UINT32:
    case Id::INT64: return "bigint";
    case Id::UINT64: return "numeric(20,0)";
    case Id::FLOAT: return "real";
    case Id::DOUBLE: return "double precision";
    case Id::DECIMAL128:
    case Id::DECIMAL256: return replace_all(type_name(column.type), "decimal", "numeric");
    case Id::DATE32: return "date";
    case Id::TIME32:
    case Id::TIME64: return "time";
    case Id::TIMESTAMP: return is_zoned(type) ? "timestamptz" : "timestamp";
    case Id::DURATION: return "interval";
    case Id::BINARY:
    case Id::FIXED_SIZE_BINARY: return "bytea";
    case Id::LIST:
    case Id::FIXED_SIZE_LIST: {
      // Arrays of arrays must be rectangular, which lists need not be.
      const Type& element = type.field(0)->type();
      return arrow::is_nested(element->id()) || element->id() == Id::DURATION ? "jsonb"
                                                                              : declare({.type = element}) + "[]";
    }
    default: return arrow::is_nested(type.id()) ? "jsonb" : "text";
  }
}

}  // namespace tablepub::postgres
