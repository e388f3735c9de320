#include "sinks/files/row_keys.h"

#include <arrow/type_traits.h>

#include "formats/text/column_formatter.h"
#include "formats/text/moment.h"

namespace tablepub {

void RowKeys::start(int64_t rows) {
  keys_.resize(rows);
  step_ = 0;
}

// `word_of` gives distinct values distinct words. Key 0 is NULL.
void RowKeys::add(const arrow::ArrayData& data, auto&& word_of) {
  if (step_ == steps_.size()) steps_.emplace_back();
  Step& step = steps_[step_];
  const Validity valid(data);
  for (int64_t row = 0; row < data.length; ++row) {
    const uint32_t key = valid[row] ? step.values(word_of(row)) + 1 : 0;
    keys_[row] = step_ == 0 ? key : step.pairs((uint64_t{keys_[row]} << 32) | key);
  }
  ++step_;
}

// Short text is its own word, with its size in the top byte.
uint64_t RowKeys::word_of_text(std::string_view text) {
  if (text.size() < 8)
    return (load<uint64_t>(text.data()) & ((uint64_t{1} << 8 * text.size()) - 1)) | (text.size() << 56);
  auto& known = steps_[step_].long_texts;
  const auto found = known.find(text);
  return found != known.end() ? found->second : known.emplace(text, ~uint64_t{known.size()}).first->second;
}

void RowKeys::add_column(const arrow::ArrayData& data) {
  const int bits = arrow::is_primitive(data.type->id()) ? data.type->bit_width() : 0;
  if (bits == 64) {
    add(data, [values = data.GetValues<uint64_t>(1)](int64_t row) { return values[row]; });
  } else if (bits == 32) {
    add(data, [values = data.GetValues<uint32_t>(1)](int64_t row) { return values[row]; });
  } else {
    ColumnFormatter formatter;
    add(data, [this, cells = formatter.format(data, 0, data.length)](int64_t row) {
      return word_of_text(cells[row].text());
    });
  }
}

void RowKeys::add_times(const arrow::ArrayData& data, WallClock clock, int64_t seconds) {
  add(data, [&](int64_t row) { return static_cast<uint64_t>(floor_divide(clock[row], seconds)); });
}

size_t RowKeys::footprint() const {
  size_t count = 0;
  for (const Step& step : steps_) count += step.values.size() + step.pairs.size();
  return count;
}

}  // namespace tablepub
