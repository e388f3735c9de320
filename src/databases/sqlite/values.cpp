#include "databases/sqlite/values.h"

#include <arrow/type_traits.h>

#include <cmath>

#include "core/text.h"
#include "databases/sqlite/type_map.h"
#include "formats/text/number.h"

namespace tablepub::sqlite {
namespace {

using Id = arrow::Type;
using Kind = Values::Value::Kind;

// As SQLite sees it, for which "5." is a number too.
bool looks_numeric(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpaces)));
  text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  double ignored = 0;
  return !text.empty() && (is_digit(text[0]) || text[0] == '.') &&
         std::from_chars(text.begin(), text.end(), ignored).ptr == text.end();
}

bool survives_as_number(std::string_view decimal) {
  const auto number = read_number(decimal, '.');
  return (number && number->count <= kExactDigits && number->whole_digits() <= kExactDigits) ||
         to_number<int64_t>(decimal).has_value();
}

template <class Float>
void reject_nans(const Column& column, const arrow::ArrayData& data, Batch& batch) {
  const Validity valid(data);
  const auto* values = data.GetValues<Float>(1);
  for (int64_t row = 0; row < data.length; ++row) {
    if (std::isnan(values[row]) && valid[row]) {
      batch.reject(row, column.name, "NaN",
                   "SQLite would store NaN as NULL. Say that it means NULL with --null NaN, or use a text column.");
    }
  }
}

}  // namespace

void reject_changed_values(const Columns& columns, Batch& batch) {
  ColumnFormatter formatter;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    const arrow::ArrayData& data = *batch.rows.columns[i];
    const Id::type id = data.type->id();
    if (id == Id::DOUBLE) reject_nans<double>(column, data, batch);
    if (id == Id::FLOAT) reject_nans<float>(column, data, batch);
    const bool is_number = arrow::is_decimal(id) || id == Id::UINT64;
    if ((!is_number && id != Id::STRING && id != Id::EXTENSION) || !converts_text(column.declared)) continue;
    const auto cells = formatter.format(data, 0, data.length);
    for (int64_t row = 0; row < data.length; ++row) {
      const std::string_view text = cells[row].text();
      if (cells[row].is_null() || (is_number ? survives_as_number(text) : !looks_numeric(text))) continue;
      batch.reject(row, column.name, std::string(text),
                   fmt::format("in a column declared {}, SQLite would {}. Declare the column TEXT.", column.declared,
                               is_number ? "round it" : "turn this text into a number"));
    }
  }
}

Values::Values(Rows rows)
    : rows_(std::move(rows)), values_(allocate(rows_.count * rows_.columns.size() * sizeof(Value))) {
  constexpr int64_t kTile = 256;
  for (int64_t first = 0; first < rows_.count; first += kTile) {
    for (size_t column = 0; column < rows_.columns.size(); ++column)
      fill(column, first, std::min(kTile, rows_.count - first));
  }
}

void Values::fill(size_t column, int64_t first, int64_t count) {
  const arrow::ArrayData& data = *rows_.columns[column];
  const size_t width = rows_.columns.size();
  const auto each = [&](const auto& make) {
    Value* out = values_->mutable_data_as<Value>() + first * width + column;
    const Validity valid(data);
    for (int64_t row = first; row < first + count; ++row, out += width) {
      *out = make(row);
      if (!valid[row]) out->kind = Kind::kNull;
    }
  };
  const auto integers = [&]<class T>(const T* values) {
    each([&](int64_t row) { return Value{{.integer = values[row]}, 0, Kind::kInteger}; });
  };
  const auto reals = [&]<class T>(const T* values) {
    each([&](int64_t row) { return Value{{.real = values[row]}, 0, Kind::kReal}; });
  };
  // To SQLite a null pointer is NULL, even for no bytes.
  const auto bytes = [](std::string_view text, Kind kind) {
    return Value{{.bytes = text.data() == nullptr ? "" : text.data()}, static_cast<int32_t>(text.size()), kind};
  };
  switch (data.type->id()) {
    case Id::BOOL:
      each([&](int64_t row) {
        return Value{{.integer = bit_at(data.buffers[1]->data(), data.offset + row) ? 1 : 0}, 0, Kind::kInteger};
      });
      break;
    case Id::INT8: integers(data.GetValues<int8_t>(1)); break;
    case Id::INT16: integers(data.GetValues<int16_t>(1)); break;
    case Id::INT32: integers(data.GetValues<int32_t>(1)); break;
    case Id::DURATION:
    case Id::INT64: integers(data.GetValues<int64_t>(1)); break;
    case Id::UINT8: integers(data.GetValues<uint8_t>(1)); break;
    case Id::UINT16: integers(data.GetValues<uint16_t>(1)); break;
    case Id::UINT32: integers(data.GetValues<uint32_t>(1)); break;
    case Id::FLOAT: reals(data.GetValues<float>(1)); break;
    case Id::DOUBLE: reals(data.GetValues<double>(1)); break;
    case Id::STRING:
      each([&, strings = Strings(data)](int64_t row) { return bytes(strings[row], Kind::kText); });
      break;
    case Id::BINARY:
      each([&, strings = Strings(data)](int64_t row) { return bytes(strings[row], Kind::kBlob); });
      break;
    case Id::FIXED_SIZE_BINARY:
      each([&, size = int64_t{data.type->byte_width()}](int64_t row) {
        return bytes({data.GetValues<char>(1, (data.offset + row) * size), static_cast<size_t>(size)}, Kind::kBlob);
      });
      break;
    default:
      each([&, cells = formatter_.format(data, first, count)](int64_t row) {
        return bytes(cells[row - first].text(), Kind::kText);
      });
      texts_.push_back(formatter_.release_text());
  }
}

}  // namespace tablepub::sqlite
