#include "formats/csv/cell_cutter.h"

#include <algorithm>

#include "core/text.h"

namespace tablepub {

CellCutter::CellCutter(std::string_view text, const Split& split, const Dialect& dialect)
    : text_(text), dialect_(dialect), has_quotes_(split.has_quotes) {
  const size_t marks = split.rows.empty() ? 0 : split.rows.back().first_mark + split.rows.back().cells;
  // The last block may have marks of the next row too.
  position_buffer_ = allocate((marks + 64 + 80) * sizeof(uint32_t));
  positions_ = position_buffer_->mutable_data_as<uint32_t>();
  list_marks(split.marks, split.end, positions_);
}

std::span<const Cell> CellCutter::column(std::span<const CsvRow> rows, size_t column, bool exact_quoting) {
  cells_.resize(rows.size());
  Cell* out = cells_.data();
  const char* text = text_.data();
  const uint32_t* positions = positions_ + column;
  for (const CsvRow& row : rows) {
    if (column < row.cells) [[likely]] {
      const uint32_t* end = positions + row.first_mark;
      const uint32_t begin = column == 0 ? row.begin : end[-1] + 1;
      *out++ = {text + begin, *end - begin};
    } else {
      *out++ = {text};
    }
  }

  const bool plain = !dialect_.space_after_delimiter && !dialect_.escapes_outside_quotes && !dialect_.quotes_everything;
  if (plain && !has_quotes_) return cells_;
  // Room for the worst case keeps earlier cells in place.
  unescaped_.clear();
  unescaped_.room(rows.back().end - rows.front().begin);
  if (plain) {
    const char quote = dialect_.quote;
    for (Cell& cell : cells_) {
      if (cell.data[0] == quote && cell.size > 0) [[unlikely]]
        unquote(cell, exact_quoting);
    }
    return cells_;
  }
  for (Cell& cell : cells_) {
    if (cell.size == 0) continue;
    if (dialect_.space_after_delimiter && column > 0) {
      const bool spaced = cell.data[0] == ' ';
      // A quote shows where its cell starts, so people leave the space out before one.
      met_missing_space_ |= !spaced && cell.data[0] != dialect_.quote;
      if (spaced) cell = {cell.data + 1, cell.size - 1};
    }
    decode(cell, exact_quoting);
  }
  return cells_;
}

void CellCutter::decode(Cell& cell, bool exact_quoting) {
  uint32_t spaces = 0;
  while (dialect_.space_after_delimiter && spaces < cell.size && cell.data[spaces] == ' ') ++spaces;
  if (spaces < cell.size && dialect_.quote != 0 && cell.data[spaces] == dialect_.quote) {
    cell = {cell.data + spaces, cell.size - spaces};
    unquote(cell, exact_quoting);
    return;
  }
  if (dialect_.quotes_everything) met_bare_value_ |= !trimmed(cell.text()).empty() && !is_usual_null_word(cell.text());
  if (dialect_.escapes_outside_quotes && cell.text().contains(dialect_.escape)) unescape(cell, false);
}

void CellCutter::unquote(Cell& cell, bool exact_quoting) {
  // Spaces may follow the closing quote.
  while (cell.size > 2 && cell.data[cell.size - 1] == ' ') --cell.size;
  cell = {cell.data + 1, std::max(cell.size, 2U) - 2, Quoting::kQuoted};
  const std::string_view text = cell.text();
  if (text.contains(dialect_.quote) || (dialect_.escape != 0 && text.contains(dialect_.escape))) {
    unescape(cell, true);
  } else if (exact_quoting && !dialect_.quotes_everything &&
             std::ranges::none_of(text, [&](char c) { return c == dialect_.delimiter || c == '\n' || c == '\r'; })) {
    cell.quoting = Quoting::kLiteral;
  }
}

void CellCutter::unescape(Cell& cell, bool quoted) {
  char* const start = unescaped_.room(0);
  char* out = start;
  const char* in = cell.data;
  const char* const end = in + cell.size;
  if (dialect_.escape == 0) {
    while (in < end) {
      const auto* quote = static_cast<const char*>(std::memchr(in, dialect_.quote, end - in));
      const char* stop = quote == nullptr ? end : quote + 1;
      copy_loosely(out, in, stop - in);
      out += stop - in;
      in = stop + 1;
    }
  } else {
    for (; in < end; ++in) {
      // An escape before an ordinary character is data, as in C:\new.
      const char next = in + 1 < end ? in[1] : '\0';
      const bool special = next != 0 && (next == dialect_.quote || next == dialect_.escape ||
                                         next == dialect_.delimiter || next == '\n' || next == '\r');
      if (special && (*in == dialect_.escape || (quoted && *in == dialect_.quote))) ++in;
      *out++ = *in;
    }
  }
  unescaped_.end_at(out);
  cell.data = start;
  cell.size = static_cast<uint32_t>(out - start);
}

}  // namespace tablepub
