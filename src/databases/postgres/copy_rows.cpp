#include "databases/postgres/copy_rows.h"

#include <algorithm>
#include <bit>

#include "core/text.h"
#include "core/text_builder.h"
#include "formats/text/column_formatter.h"
#include "formats/text/moment.h"

namespace tablepub::postgres {
namespace {

using Id = arrow::Type;

template <class T>
char* put(char* out, T value) {
  store(out, std::byteswap(value));
  return out + sizeof value;
}

// Count, weight, sign and scale, and then the digits in groups of four from the decimal point.
void append_numeric(std::string_view text, Bytes& out) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  char* head = out.room(text.size() + 16);
  if (is_letter(text[0])) {
    const uint16_t special = ascii_lower(text[0]) == 'n' ? 0xC000 : negative ? 0xF000 : 0xD000;
    return out.end_at(put(head, uint64_t{special} << 16));
  }
  int exponent = 0;
  if (const auto* e = std::ranges::find_if(text, is_letter); e != text.end()) {
    exponent = std::stoi(std::string(e + 1, text.end()));
    text = {text.begin(), e};
  }
  const auto point = static_cast<int>(std::ranges::find(text, '.') - text.begin());
  const int places = std::max(0, static_cast<int>(text.size()) - point - 1) - exponent;
  int power = point + exponent - 1;  // Of the next digit.
  const int weight = power >> 2;
  char* to = head + 8;
  constexpr std::array<int, 4> kPowers = {1, 10, 100, 1000};
  int group = 0;
  for (const char c : text) {
    if (c == '.') continue;
    group += (c - '0') * kPowers[power & 3];
    if ((power-- & 3) == 0) to = put(to, static_cast<int16_t>(std::exchange(group, 0)));
  }
  if (group != 0) to = put(to, static_cast<int16_t>(group));
  // The server drops zero groups at either end.
  put(put(put(put(head, static_cast<int16_t>((to - head - 8) / 2)), static_cast<int16_t>(weight)),
          static_cast<int16_t>(negative ? 0x4000 : 0)),
      static_cast<int16_t>(std::clamp(places, 0, 16'383)));
  out.end_at(to);
}

// The bytes of each value, where they are not the column's own.
ColumnData on_the_wire(const ColumnData& column, Wire wire) {
  if (wire == Wire::kFixed || wire == Wire::kBytes) return column;
  TextBuilder values;
  ColumnFormatter formatter;
  for (const Cell& cell : formatter.format(*column, 0, column->length)) {
    if (cell.is_null()) {
      values.add_null();
    } else if (wire == Wire::kNumeric) {
      append_numeric(trimmed(cell.text()), values.bytes);
      values.end_value();
    } else if (wire == Wire::kUuid) {
      values.add(std::string_view(read_uuid(cell.text()).value_or(std::array<char, 16>())));
    } else {
      values.bytes.append("\x01");  // The version of jsonb's form.
      values.add(cell.text());
    }
  }
  return values.finish(arrow::binary());
}

// Writes one column of some rows, each at its own cursor.
class TileWriter {
 public:
  static constexpr int64_t kRows = 256;

  TileWriter(const Rows& rows, int64_t first, Bytes& out) : first_(first), count_(std::min(kRows, rows.count - first)) {
    std::array<size_t, kRows> sizes{};
    size_t fixed = 2;
    for (const ColumnData& column : rows.columns) fixed += 4 + measure(*column, sizes);
    size_t total = 0;
    for (int64_t i = 0; i < count_; ++i) total += fixed + sizes[i];
    char* next = out.room(total);
    for (int64_t i = 0; i < count_; ++i) {
      cursors_[i] = put(next, static_cast<int16_t>(rows.columns.size()));
      next += fixed + sizes[i];
    }
    out.end_at(next);
  }

  void write(const arrow::ArrayData& data) {
    switch (data.type->id()) {
      case Id::BOOL:
        return each<uint8_t>(
            data, [&, bits = data.buffers[1]->data()](int64_t row) { return bit_at(bits, data.offset + row) ? 1 : 0; });
      case Id::INT16: return shifted<uint16_t>(data, 0);
      case Id::INT32:
      case Id::FLOAT: return shifted<uint32_t>(data, 0);
      case Id::DATE32: return shifted<uint32_t>(data, kEpochDays);
      case Id::TIMESTAMP: return shifted<uint64_t>(data, kEpochMicros);
      case Id::STRING:
      case Id::BINARY: return write_bytes(data);
      default: return shifted<uint64_t>(data, 0);
    }
  }

 private:
  // Returns the size that the column's values all have, or adds their own sizes.
  size_t measure(const arrow::ArrayData& data, std::array<size_t, kRows>& sizes) const {
    const Validity valid(data);
    if (has_strings(*data.type)) {
      const int32_t* offsets = Strings(data).offsets + first_;
      for (int64_t i = 0; i < count_; ++i) sizes[i] += valid[first_ + i] ? offsets[i + 1] - offsets[i] : 0;
      return 0;
    }
    const size_t width = (data.type->bit_width() + 7) / 8;
    for (int64_t i = 0; !valid.all() && i < count_; ++i) sizes[i] += valid[first_ + i] ? width : 0;
    return valid.all() ? width : 0;
  }

  template <class T>
  void each(const arrow::ArrayData& data, const auto& value_at) {
    const Validity valid(data);
    for (int64_t i = 0; i < count_; ++i) {
      char*& to = cursors_[i];
      to = valid[first_ + i] ? put(put(to, int32_t{sizeof(T)}), static_cast<T>(value_at(first_ + i)))
                             : put(to, int32_t{-1});
    }
  }

  template <class T>
  void shifted(const arrow::ArrayData& data, T epoch) {
    each<T>(data, [epoch, values = data.GetValues<T>(1)](int64_t row) { return values[row] - epoch; });
  }

  void write_bytes(const arrow::ArrayData& data) {
    const Validity valid(data);
    const Strings strings(data);
    for (int64_t i = 0; i < count_; ++i) {
      const std::string_view text = strings[first_ + i];
      char*& to = cursors_[i];
      to = valid[first_ + i] ? std::ranges::copy(text, put(to, static_cast<int32_t>(text.size()))).out
                             : put(to, int32_t{-1});
    }
  }

  int64_t first_;
  int64_t count_;
  std::array<char*, kRows> cursors_{};
};

}  // namespace

void append_binary_rows(const Rows& rows, std::span<const Held> held, Bytes& out) {
  Rows wired{.count = rows.count};
  for (size_t i = 0; i < held.size(); ++i) wired.columns.push_back(on_the_wire(rows.columns[i], held[i].wire));
  out.room(wired.bytes() + rows.count * (2 + 5 * held.size()));
  for (int64_t first = 0; first < rows.count; first += TileWriter::kRows) {
    TileWriter tile(wired, first, out);
    for (const ColumnData& column : wired.columns) tile.write(*column);
  }
}

ColumnData array_literals(const arrow::ArrayData& lists) {
  const Validity valid(lists);
  const auto* offsets = lists.GetValues<int32_t>(1);
  ColumnFormatter formatter;
  const auto cells = formatter.format(*lists.child_data[0], offsets[0], offsets[lists.length] - offsets[0]);
  TextBuilder texts;
  for (int64_t row = 0; row < lists.length; ++row) {
    std::string text;
    for (const Cell& cell : cells.subspan(offsets[row] - offsets[0], offsets[row + 1] - offsets[row])) {
      text += text.empty() ? "" : ",";
      text += cell.is_null() ? "NULL" : '"' + replace_all(replace_all(cell.text(), "\\", "\\\\"), "\"", "\\\"") + '"';
    }
    valid[row] ? texts.add('{' + text + '}') : texts.add_null();
  }
  return texts.finish();
}

}  // namespace tablepub::postgres
