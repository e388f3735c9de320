#include "formats/text/column_formatter.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include "formats/text/json_text.h"
#include "formats/text/spelling.h"

namespace tablepub {

template <class T, class Write>
void ColumnFormatter::format_values(const arrow::ArrayData& data, int64_t first, Write write) {
  const char* values = data.GetValues<char>(1, (data.offset + first) * static_cast<int64_t>(sizeof(T)));
  char* out = text_.room(cells_.size() * spelling::kLongest);
  for (Cell& cell : cells_) {
    char* end = write(out, load<T>(values));
    cell = {out, static_cast<uint32_t>(end - out)};
    out = end;
    values += sizeof(T);
  }
  text_.end_at(out);
}

void ColumnFormatter::format_booleans(const arrow::ArrayData& data, int64_t first) {
  text_.append("falsetrue");
  const char* words = text_.data();
  const uint8_t* bits = data.buffers[1]->data();
  int64_t index = data.offset + first;
  for (Cell& cell : cells_) {
    const size_t yes = bit_at(bits, index++) ? 1 : 0;
    cell = {words + 5 * yes, static_cast<uint32_t>(5 - yes)};
  }
}

// The text is copied because Arrow's own buffers promise no slack.
void ColumnFormatter::format_strings(const arrow::ArrayData& data, int64_t first) {
  const Strings strings(data);
  const int32_t* offsets = strings.offsets + first;
  const int32_t start = offsets[0];
  text_.append({strings.bytes + start, static_cast<size_t>(offsets[cells_.size()] - start)});
  const char* text = text_.data();
  for (Cell& cell : cells_) {
    cell = {text + (offsets[0] - start), static_cast<uint32_t>(offsets[1] - offsets[0]), Quoting::kQuoted};
    ++offsets;
  }
}

void ColumnFormatter::format_others(const arrow::ArrayData& data, int64_t first) {
  const auto array = arrow::MakeArray(data.Copy());
  text_.room(0);
  for (Cell& cell : cells_) {
    const std::string text = array->IsNull(first) ? "" : unusual_text(*array, first);
    text_.append(text);
    cell = {nullptr, static_cast<uint32_t>(text.size())};
    ++first;
  }
  const char* next = text_.data();
  for (Cell& cell : cells_) cell.data = std::exchange(next, next + cell.size);
}

std::span<Cell> ColumnFormatter::format(const arrow::ArrayData& data, int64_t first, int64_t count) {
  using Id = arrow::Type;
  text_.clear();
  cells_.resize(count);
  if (count == 0) return {};
  const arrow::DataType& type = *data.type;
  const char mark = mark_;
  const auto integer = [](char* out, int64_t value) { return spelling::integer(out, value); };
  const auto time = [&](char* out, int64_t ticks) {
    const int64_t per_second = ticks_per_second(type);
    return spelling::time_of_day(out, ticks / per_second, ticks % per_second * (kNanosPerSecond / per_second));
  };
  const auto timestamps = [&]<int64_t kPerSecond>() {
    format_values<int64_t>(data, first, [zoned = is_zoned(type)](char* out, int64_t ticks) {
      return spelling::timestamp<kPerSecond>(out, ticks, zoned);
    });
  };
  switch (type.id()) {
    case Id::STRING: format_strings(data, first); break;
    case Id::BOOL: format_booleans(data, first); break;
    case Id::INT8: format_values<int8_t>(data, first, integer); break;
    case Id::INT16: format_values<int16_t>(data, first, integer); break;
    case Id::INT32: format_values<int32_t>(data, first, integer); break;
    case Id::DURATION:
    case Id::INT64: format_values<int64_t>(data, first, integer); break;
    case Id::UINT8: format_values<uint8_t>(data, first, integer); break;
    case Id::UINT16: format_values<uint16_t>(data, first, integer); break;
    case Id::UINT32: format_values<uint32_t>(data, first, integer); break;
    case Id::UINT64:
      format_values<uint64_t>(data, first, [](char* out, uint64_t value) { return digits::write(out, value); });
      break;
    case Id::FLOAT:
      format_values<float>(data, first,
                           [mark](char* out, float value) { return spelling::shortest(out, value, mark); });
      break;
    case Id::DOUBLE:
      format_values<double>(data, first,
                            [mark](char* out, double value) { return spelling::floating(out, value, mark); });
      break;
    case Id::DECIMAL128:
      format_values<Int128>(
          data, first, [mark, scale = static_cast<const arrow::DecimalType&>(type).scale()](char* out, Int128 value) {
            return spelling::decimal(out, value, scale, mark);
          });
      break;
    case Id::DATE32:
      format_values<int32_t>(data, first, [](char* out, int32_t days) { return spelling::date(out, days); });
      break;
    case Id::TIME32: format_values<int32_t>(data, first, time); break;
    case Id::TIME64: format_values<int64_t>(data, first, time); break;
    case Id::TIMESTAMP:
      switch (ticks_per_second(type)) {
        case 1: timestamps.operator()<1>(); break;
        case 1'000: timestamps.operator()<1'000>(); break;
        case 1'000'000: timestamps.operator()<1'000'000>(); break;
        default: timestamps.operator()<kNanosPerSecond>();
      }
      break;
    default: format_others(data, first);
  }
  if (const Validity valid(data); !valid.all()) {
    for (int64_t i = 0; i < count; ++i) {
      const bool keep = valid[first + i];
      cells_[i].size *= static_cast<uint32_t>(keep);
      cells_[i].quoting = static_cast<Quoting>(static_cast<uint8_t>(cells_[i].quoting) * static_cast<uint8_t>(keep));
    }
  }
  return cells_;
}

std::span<Cell> ColumnFormatter::format_stored(const arrow::ArrayData& data, int64_t first, int64_t count) {
  for (Cell& cell : format(data, first, count)) {
    if (cell.quoting == Quoting::kQuoted && is_usual_null_word(cell.text())) cell.quoting = Quoting::kLiteral;
  }
  return cells_;
}

std::optional<std::string> value_text(const arrow::ArrayData& data, int64_t row) {
  ColumnFormatter formatter;
  const Cell cell = formatter.format(data, row, 1)[0];
  return cell.is_null() ? std::nullopt : std::optional<std::string>(cell.text());
}

}  // namespace tablepub
