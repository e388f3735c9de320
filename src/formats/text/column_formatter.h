#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/rows.h"
#include "formats/text/cell.h"

namespace tablepub {

// Spells values as text that reads back as the same values. Nested values become JSON, and binary ones \x and hex.
class ColumnFormatter {
 public:
  explicit ColumnFormatter(char decimal_mark = '.') : mark_(decimal_mark) {}

  // The cells last until the next call. Text is kQuoted, so that the empty string is not NULL.
  std::span<Cell> format(const arrow::ArrayData& data, int64_t first, int64_t count);
  // The same, for a parser: a stored string is text whatever it spells, so "NA" does not become NULL.
  std::span<Cell> format_stored(const arrow::ArrayData& data, int64_t first, int64_t count);
  // All text of the last call, in one piece.
  std::string_view all_text() const { return text_.view(); }
  // Keeps the last call's cells valid for as long as the buffer lives.
  std::shared_ptr<arrow::Buffer> release_text() { return text_.release(); }

 private:
  template <class T, class Write>
  void format_values(const arrow::ArrayData& data, int64_t first, Write write);
  void format_booleans(const arrow::ArrayData& data, int64_t first);
  void format_strings(const arrow::ArrayData& data, int64_t first);
  void format_others(const arrow::ArrayData& data, int64_t first);

  char mark_;
  Bytes text_;
  std::vector<Cell> cells_;
};

// One value's text; nothing for NULL.
std::optional<std::string> value_text(const arrow::ArrayData& data, int64_t row);

}  // namespace tablepub
