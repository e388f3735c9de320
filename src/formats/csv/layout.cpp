#include "formats/csv/layout.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "formats/csv/cell_cutter.h"
#include "formats/csv/chunker.h"
#include "formats/csv/dialect_sniffer.h"
#include "formats/text/table_start.h"

namespace tablepub {
namespace {

// A head with enough rows, unless they are very long.
std::string_view read_head(CsvChunker& chunker, const std::string& name, size_t size) {
  constexpr size_t kEnoughRows = 10;
  constexpr size_t kEnoughBytes = 8 << 20;
  for (;; size *= 4) {
    const std::string_view head = chunker.peek(std::min(size, kMaxRowBytes + 1));
    if (chunker.peeked_all()) return head;
    const size_t rows = split_csv(head, {}, kEnoughRows).rows.size();
    if (rows >= kEnoughRows || (head.size() >= kEnoughBytes && head.find_first_of("\r\n") != std::string_view::npos)) {
      return head;
    }
    if (head.size() > kMaxRowBytes)
      throw Error({.file = name, .line = chunker.line()}, "this row is longer than the limit of 100 MB.");
  }
}

// Excel's own way to name the delimiter.
std::optional<char> take_sep_line(CsvChunker& chunker) {
  const std::string_view start = chunker.peek(8);
  if (start.size() < 6 || !equals_ignoring_case(start.substr(0, 4), "sep=") || (start[5] != '\r' && start[5] != '\n')) {
    return std::nullopt;
  }
  const char delimiter = start[4];
  chunker.skip_lines(1);
  return delimiter;
}

class LayoutFinder {
 public:
  LayoutFinder(const InputFile& file, const ReadOptions& options) : file_(file), options_(options) {}

  CsvLayout find(char usual_delimiter, size_t head_bytes) && {
    CsvChunker chunker(file_, options_.encoding);
    const std::string_view start = chunker.peek(200).substr(0, 200);
    if (start.empty()) fail("{} is empty.", file_.name);
    if (std::ranges::count(start, '\0') * 4 > std::ssize(start)) {
      throw Error({.file = file_.name, .line = 1},
                  "this is not UTF-8 text. If it is UTF-16 without a byte-order mark, pass --encoding utf-16.");
    }
    if (const auto delimiter = take_sep_line(chunker); !options_.delimiter) options_.delimiter = delimiter;
    chunker.skip_lines(options_.skip_rows.value_or(0) - (chunker.line() - 1));
    const std::string_view head = read_head(chunker, file_.name, head_bytes);
    layout_.encoding = chunker.stream().encoding();
    layout_.dialect = sniff_dialect(head, chunker.peeked_all(), options_, usual_delimiter);
    read_rows(head, chunker.line(), chunker.peeked_all());

    TableStart table = find_table_start(rows_, Origins(file_.name, /*counts_lines=*/true), options_);
    const SampleRow& first = rows_[table.first];
    layout_.has_header = table.has_header;
    layout_.names = std::move(table.names);
    layout_.notes = std::move(table.notes);
    layout_.width = layout_.full_width = table.full_width;
    layout_.skipped_lines = first.line - 1;
    layout_.crlf = head.substr(0, first.next).ends_with("\r\n");
    layout_.data_offset = chunker.offset() + (layout_.has_header ? first.next : first.begin);
    layout_.dialect.quotes_everything = quotes_everything(table.first);
    return std::move(layout_);
  }

 private:
  void read_rows(std::string_view head, int64_t first_line, bool whole) {
    const Split split = split_csv(head, layout_.dialect, kSampleRows);
    check_utf8(head.substr(0, split.end), file_.name, first_line);
    CellCutter cutter(head, split, layout_.dialect);
    for (size_t i = 0; i < split.rows.size(); ++i) {
      const CsvRow& row = split.rows[i];
      if (is_blank_row(head.substr(row.begin, row.end - row.begin), layout_.dialect)) {
        if (!rows_.empty() && rows_.back().next == row.begin) rows_.back().blank_follows = true;
        continue;
      }
      if (row.cells > kMaxColumns) {
        if (!rows_.empty()) continue;
        throw Error({.file = file_.name, .line = first_line + row.line},
                    fmt::format("this row has {}; the limit is 20,000 columns.", counted(row.cells, "cell")));
      }
      SampleRow& sample = rows_.emplace_back();
      sample = {.line = first_line + row.line,
                .begin = row.begin,
                .next = i + 1 < split.rows.size() ? split.rows[i + 1].begin : split.end,
                .malformed = row.malformed};
      for (size_t column = 0; column < row.cells; ++column) {
        const Cell cell = cutter.cell(row, column);
        sample.cells.push_back({std::string(cell.text()), cell.quoting});
        if (!trimmed(cell.text()).empty()) sample.filled = column + 1;
      }
    }
    if (!rows_.empty()) return;
    if (split.ends_in_quotes) refuse_unclosed_quote(file_.name, first_line + line_of_open_quote(head, layout_.dialect));
    if (!whole || split.end < head.size())
      fail("{} starts with empty lines. Pass --skip-rows to get past them.", file_.name);
    fail("{} is empty{}.", file_.name,
         first_line > 1 ? " after the rows that are skipped" : ": it has only blank lines");
  }

  // Under a bare header, quotes around nothing but numbers are there to make them text.
  bool quotes_everything(size_t first) const {
    bool habit = false;
    for (size_t i = first; i < rows_.size(); ++i) {
      const bool header = i == first && layout_.has_header;
      for (const auto& cell : rows_[i].cells) {
        if (trimmed(cell.text).empty() || is_usual_null_word(cell.text)) continue;
        if (cell.quoting == Quoting::kBare && !header) return false;
        const bool needless = cell.quoting == Quoting::kLiteral && cell.text == trimmed(cell.text);
        habit |= needless && (!layout_.has_header || !looks_like_other_type(cell.text));
      }
    }
    return habit;
  }

  const InputFile& file_;
  ReadOptions options_;
  CsvLayout layout_;
  std::vector<SampleRow> rows_;  // Without the blank ones.
};

}  // namespace

CsvLayout find_layout(const InputFile& file, const ReadOptions& options, char usual_delimiter, size_t head_bytes) {
  return LayoutFinder(file, options).find(usual_delimiter, head_bytes);
}

}  // namespace tablepub
