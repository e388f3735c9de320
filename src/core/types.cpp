#include "core/types.h"

#include <arrow/extension_type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace tablepub {
namespace {

using arrow::TimeUnit;

// The first name of a type is the one that is printed.
const std::vector<std::pair<std::string, Type>>& named_types() {
  static const std::vector<std::pair<std::string, Type>> kTypes = {
      {"text", arrow::utf8()},
      {"string", arrow::utf8()},
      {"varchar", arrow::utf8()},
      {"boolean", arrow::boolean()},
      {"bool", arrow::boolean()},
      {"int64", arrow::int64()},
      {"int", arrow::int64()},
      {"integer", arrow::int64()},
      {"bigint", arrow::int64()},
      {"int32", arrow::int32()},
      {"int16", arrow::int16()},
      {"int8", arrow::int8()},
      {"uint64", arrow::uint64()},
      {"uint32", arrow::uint32()},
      {"uint16", arrow::uint16()},
      {"uint8", arrow::uint8()},
      {"double", arrow::float64()},
      {"float64", arrow::float64()},
      {"float", arrow::float64()},
      {"float32", arrow::float32()},
      {"date", arrow::date32()},
      {"time", arrow::time64(TimeUnit::MICRO)},
      {"time(ms)", arrow::time32(TimeUnit::MILLI)},
      {"time(ns)", arrow::time64(TimeUnit::NANO)},
      {"timestamp", timestamp_type(TimeUnit::MICRO, false)},
      {"datetime", timestamp_type(TimeUnit::MICRO, false)},
      {"timestamp(ms)", timestamp_type(TimeUnit::MILLI, false)},
      {"timestamp(ns)", timestamp_type(TimeUnit::NANO, false)},
      {"timestamptz", timestamp_type(TimeUnit::MICRO, true)},
      {"timestamptz(ms)", timestamp_type(TimeUnit::MILLI, true)},
      {"timestamptz(ns)", timestamp_type(TimeUnit::NANO, true)},
      {"binary", arrow::binary()},
  };
  return kTypes;
}

struct Digits {
  int whole = 0;
  int scale = 0;
};

Digits digits_of(const arrow::DataType& type) {
  if (arrow::is_integer(type.id())) {
    const uint64_t largest = UINT64_MAX >> (64 - type.bit_width() + (arrow::is_signed_integer(type.id()) ? 1 : 0));
    return {.whole = static_cast<int>(fmt::formatted_size("{}", largest))};
  }
  const auto& decimal = static_cast<const arrow::DecimalType&>(type);
  return {.whole = decimal.precision() - decimal.scale(), .scale = decimal.scale()};
}

bool is_exact_number(const Type& type) { return arrow::is_integer(type->id()) || arrow::is_decimal(type->id()); }

Type widen_exact_numbers(const Type& a, const Type& b) {
  if (arrow::is_integer(a->id()) && arrow::is_integer(b->id())) {
    if (arrow::is_signed_integer(a->id()) == arrow::is_signed_integer(b->id())) {
      return a->bit_width() > b->bit_width() ? a : b;
    }
    if (a->id() != arrow::Type::UINT64 && b->id() != arrow::Type::UINT64) return arrow::int64();
  }
  const int scale = std::max(digits_of(*a).scale, digits_of(*b).scale);
  const int whole = std::max(digits_of(*a).whole, digits_of(*b).whole);
  return arrow::decimal128(std::min(kMaxDecimalDigits, whole + scale), scale);
}

Type join_structs(const arrow::DataType& a, const arrow::DataType& b) {
  arrow::FieldVector fields = a.fields();
  for (const auto& field : b.fields()) {
    const auto own = std::ranges::find(fields, field->name(), &arrow::Field::name);
    if (own == fields.end()) {
      fields.push_back(field->WithNullable(true));
    } else {
      *own = arrow::field(field->name(), widen((*own)->type(), field->type()));
    }
  }
  return arrow::struct_(fields);
}

}  // namespace

std::vector<std::string> names_of(const Columns& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

Type parse_type(std::string_view name) {
  const std::string tidy = replace_all(ascii_lower(name), " ", "");
  std::vector<std::string> known;
  for (const auto& [candidate, type] : named_types()) {
    if (candidate == tidy) return type;
    known.push_back(candidate);
  }
  if ((tidy.starts_with("decimal(") || tidy.starts_with("numeric(")) && tidy.ends_with(')')) {
    const auto numbers = split(std::string_view(tidy).substr(8, tidy.size() - 9), ',');
    const int precision = numbers.empty() || numbers.size() > 2 ? 0 : to_number<int>(numbers[0]).value_or(0);
    const int scale = numbers.size() == 2 ? to_number<int>(numbers[1]).value_or(-1) : 0;
    if (precision >= 1 && precision <= kMaxDecimalDigits && scale >= 0 && scale <= precision) {
      return arrow::decimal128(precision, scale);
    }
  }
  wrong_usage(
      "unknown type {}.{} The usual ones are text, boolean, int64, double, decimal(P,S) of up to 38 digits, date, "
      "time, timestamp and timestamptz.",
      in_quotes(name), did_you_mean(tidy, known));
}

std::string type_name(const Type& type) {
  if (!type) return "any";
  if (arrow::is_decimal(type->id())) {
    const Digits digits = digits_of(*type);
    return fmt::format("decimal({},{})", digits.whole + digits.scale, digits.scale);
  }
  const Type plain = is_zoned(*type) ? timestamp_type(static_cast<arrow::TimestampType&>(*type).unit(), true) : type;
  for (const auto& [name, candidate] : named_types()) {
    if (candidate->Equals(plain)) return name;
  }
  return type->ToString();
}

Type timestamp_type(TimeUnit::type unit, bool zoned) { return arrow::timestamp(unit, zoned ? "UTC" : ""); }

bool is_zoned(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP && !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

bool is_text(const Type& type) { return type && type->id() == arrow::Type::STRING; }

int64_t ticks_per_second(const arrow::DataType& type) {
  constexpr std::array<int64_t, 4> kTicks = {1, 1'000, 1'000'000, 1'000'000'000};
  switch (type.id()) {
    case arrow::Type::TIMESTAMP: return kTicks[static_cast<const arrow::TimestampType&>(type).unit()];
    case arrow::Type::DURATION: return kTicks[static_cast<const arrow::DurationType&>(type).unit()];
    default: return kTicks[static_cast<const arrow::TimeType&>(type).unit()];
  }
}

std::string logical_type(const Column& column) {
  const std::string name = column.type->id() == arrow::Type::EXTENSION
                               ? static_cast<const arrow::ExtensionType&>(*column.type).extension_name()
                           : is_text(column.type) && !column.dialect.empty() ? "arrow." + ascii_lower(column.declared)
                                                                             : "";
  return name == "arrow.uuid" ? "uuid" : name == "arrow.json" || name == "arrow.jsonb" ? "json" : "";
}

Type widen_for(const Type& held, const Column& input) {
  if (!input.tightest || !is_exact_number(held)) return widen(held, input.type);
  if (arrow::is_decimal(held->id())) return widen(held, input.tightest);
  const Digits needed = digits_of(*input.tightest);
  const bool fits = arrow::is_signed_integer(held->id()) && needed.scale == 0 && needed.whole < digits_of(*held).whole;
  return fits ? held : widen(held, input.type);
}

Type widen(const Type& a, const Type& b) {
  using Id = arrow::Type;
  if (a->Equals(b) || b->id() == Id::NA) return a;
  if (a->id() == Id::NA) return b;
  if (a->id() == Id::BINARY || b->id() == Id::BINARY) return arrow::binary();
  if (a->id() == Id::LIST && b->id() == Id::LIST) return arrow::list(widen(a->field(0)->type(), b->field(0)->type()));
  if (a->id() == Id::STRUCT && b->id() == Id::STRUCT) return join_structs(*a, *b);
  if (is_exact_number(a) && is_exact_number(b)) return widen_exact_numbers(a, b);
  for (const auto& [x, y] : {std::pair(a, b), std::pair(b, a)}) {
    if (arrow::is_floating(x->id()) && (arrow::is_floating(y->id()) || is_exact_number(y))) {
      const bool too_long = arrow::is_decimal(y->id()) && digits_of(*y).whole + digits_of(*y).scale > 15;
      return too_long ? arrow::utf8() : arrow::float64();
    }
    if (x->id() == Id::DATE32 && y->id() == Id::TIMESTAMP && !is_zoned(*y)) return y;
    const bool timestamps = x->id() == Id::TIMESTAMP && y->id() == Id::TIMESTAMP && is_zoned(*x) == is_zoned(*y);
    const bool times = arrow::is_time(x->id()) && arrow::is_time(y->id());
    if ((timestamps || times) && ticks_per_second(*x) >= ticks_per_second(*y)) return x;
  }
  return arrow::utf8();
}

}  // namespace tablepub
