#pragma once

#include <span>
#include <vector>

#include "core/bytes.h"
#include "formats/csv/splitter.h"
#include "formats/text/cell.h"

namespace tablepub {

// Cuts cells out of split text, and takes off their quotes and escapes.
class CellCutter {
 public:
  CellCutter(std::string_view text, const Split& split, const Dialect& dialect);

  // The cell as it stands in the file. The row must have it.
  std::string_view raw(const CsvRow& row, size_t column) const {
    const uint32_t* end = positions_ + row.first_mark + column;
    return {text_.data() + (column == 0 ? row.begin : end[-1] + 1), text_.data() + *end};
  }

  // These last until the next call. Cells that a row lacks are NULL.
  // Without `exact_quoting`, kLiteral cells may be reported as kQuoted.
  std::span<const Cell> column(std::span<const CsvRow> rows, size_t column, bool exact_quoting);
  Cell cell(const CsvRow& row, size_t index) { return column({&row, 1}, index, true)[0]; }

  // Whether a cell so far has contradicted the dialect's quotes_everything or space_after_delimiter.
  bool met_bare_value() const { return met_bare_value_; }
  bool met_missing_space() const { return met_missing_space_; }

 private:
  void decode(Cell& cell, bool exact_quoting);
  void unquote(Cell& cell, bool exact_quoting);
  void unescape(Cell& cell, bool quoted);

  std::string_view text_;
  Dialect dialect_;
  bool has_quotes_;
  std::shared_ptr<arrow::Buffer> position_buffer_;
  uint32_t* positions_;
  std::vector<Cell> cells_;
  Bytes unescaped_;
  bool met_bare_value_ = false;
  bool met_missing_space_ = false;
};

}  // namespace tablepub
