#include "formats/records/record_writer.h"

#include <arrow/type_traits.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "formats/text/column_formatter.h"

namespace tablepub {
namespace {

constexpr size_t kLongestEscape = 6;

// A text that can be copied a word at a time.
class Snippet {
 public:
  explicit Snippet(const std::string& text) : size_(text.size()), text_(text + std::string(kSlack, '\0')) {}

  size_t size() const { return size_; }
  char* put(char* out) const {
    copy_loosely(out, text_.data(), size_);
    return out + size_;
  }

 private:
  size_t size_;
  std::string text_;
};

char* put_escaped(char* out, std::string_view text, const RecordStyle& style) {
  for (const char c : text) {
    if (const auto code = static_cast<uint8_t>(c); code < style.escapes.size() && !style.escapes[code].empty()) {
      out = std::ranges::copy(style.escapes[code], out).out;
    } else {
      *out++ = c;
    }
  }
  return out;
}

class ColumnWriter {
 public:
  ColumnWriter(const RecordStyle& style, const RecordStyle::Field& field)
      : style_(style),
        field_(field),
        before_(field.before + field.quote),
        after_(field.quote + field.after),
        null_(field.null) {
    for (size_t code = 0; code < style.escapes.size(); ++code)
      special_[code] = field.escaped && !style.escapes[code].empty() ? 1 : 0;
  }

  // Returns how many bytes the values may take.
  size_t spell(const arrow::ArrayData& data, int64_t first, int64_t count) {
    cells_ = formatter_.format(data, first, count);
    const auto id = data.type->id();
    is_timestamp_ = id == arrow::Type::TIMESTAMP;
    quotes_specials_ = arrow::is_floating(id) && field_.quote.empty() && !field_.escaped;
    uint8_t special = 0;
    for (const char c : arrow::is_primitive(id) ? std::string_view() : formatter_.all_text())
      special |= special_[static_cast<uint8_t>(c)];
    escapes_ = special != 0;
    size_t size = count * (before_.size() + after_.size() + null_.size() + 2);
    for (const Cell& cell : cells_) size += cell.size * (escapes_ ? kLongestEscape : 1);
    return size;
  }

  char* put(char* out, int64_t row) const {
    const Cell& cell = cells_[row];
    if (cell.is_null()) return null_.put(out);
    out = before_.put(out);
    if (escapes_) return after_.put(put_escaped(out, cell.text(), style_));
    if (quotes_specials_ && !is_digit(cell.text().back()))
      return after_.put(fmt::format_to(out, "\"{}\"", cell.text()));
    copy_loosely(out, cell.data, cell.size);
    if (is_timestamp_) *std::find(out, out + cell.size, ' ') = 'T';
    return after_.put(out + cell.size);
  }

 private:
  const RecordStyle& style_;
  const RecordStyle::Field& field_;
  Snippet before_;
  Snippet after_;
  Snippet null_;
  std::array<uint8_t, 256> special_{};
  ColumnFormatter formatter_;
  std::span<const Cell> cells_;
  bool escapes_ = false;
  bool is_timestamp_ = false;
  bool quotes_specials_ = false;
};

}  // namespace

void append_records(std::span<const Rows> runs, const RecordStyle& style, Bytes& out) {
  constexpr int64_t kTile = 128;
  std::vector<ColumnWriter> columns;
  columns.reserve(style.fields.size());
  for (const RecordStyle::Field& field : style.fields) columns.emplace_back(style, field);
  const std::array starts = {Snippet(style.start), Snippet(style.between + style.start)};
  const Snippet end(style.end);
  const int64_t total = count_rows(runs);
  int64_t written = 0;
  for (const Rows& run : runs) {
    for (int64_t first = 0; first < run.count; first += kTile) {
      const int64_t count = std::min(kTile, run.count - first);
      size_t size = count * (starts[1].size() + end.size());
      for (size_t i = 0; i < columns.size(); ++i) size += columns[i].spell(*run.columns[i], first, count);
      // The first tile tells how much room all will need.
      char* to = out.room(written == 0 ? std::min(size * total / count, size + (8 << 20)) : size);
      for (int64_t row = 0; row < count; ++row) {
        to = starts[written++ > 0 ? 1 : 0].put(to);
        for (const ColumnWriter& column : columns) to = column.put(to, row);
        to = end.put(to);
      }
      out.end_at(to);
    }
  }
}

std::string escaped(std::string_view text, const RecordStyle& style) {
  std::string result(text.size() * kLongestEscape, '\0');
  result.resize(put_escaped(result.data(), text, style) - result.data());
  return result;
}

}  // namespace tablepub
