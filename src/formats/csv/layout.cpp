#include "formats/csv/layout.h"

#include <algorithm>
#include <map>
#include <span>

#include "core/error.h"
#include "core/text.h"
#include "formats/csv/cell_cutter.h"
#include "formats/csv/chunker.h"
#include "formats/csv/dialect_sniffer.h"
#include "formats/csv/header_test.h"

namespace tablepub {
namespace {

constexpr size_t kLongestName = 64 << 10;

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

// Names differ, unless they are units; the same placeholder in each column is data.
bool has_distinct_cells(const SampleRow& row) {
  return std::ranges::none_of(row.cells, [&](const auto& cell) {
    return cell.text.size() > 3 && std::ranges::count(row.cells, cell.text, &SampleRow::Value::text) > 1;
  });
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

    if (!options_.skip_rows) skip_titles();
    const SampleRow& first = rows_[first_];
    check_first_row();
    choose_header();
    layout_.skipped_lines = first.line - 1;
    layout_.crlf = head.substr(0, first.next).ends_with("\r\n");
    layout_.data_offset = chunker.offset() + (layout_.has_header ? first.next : first.begin);
    layout_.dialect.quotes_everything = quotes_everything();
    return std::move(layout_);
  }

 private:
  void read_rows(std::string_view head, int64_t first_line, bool whole) {
    const Split split = split_csv(head, layout_.dialect, kSniffedRows);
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

  std::span<const SampleRow> rows_from(size_t index) const {
    return std::span(rows_).subspan(std::min(index, rows_.size()));
  }

  // The commonest width of the rows from `index` on, not counting empty cells at their ends.
  size_t table_width(size_t index) const {
    std::map<size_t, int> counts;
    for (const SampleRow& row : rows_from(index)) ++counts[row.filled];
    size_t width = 0;
    int most = 0;
    for (const auto& [filled, count] : counts) {
      if (count >= most && (filled > 1 || width == 0)) std::tie(width, most) = std::pair(filled, count);
    }
    return width;
  }

  Header test(size_t index) const {
    return index < rows_.size() ? test_header(rows_[index], rows_from(index + 1), options_).verdict : Header::kUnsure;
  }

  void skip_titles() {
    size_t end = 0;
    while (end < rows_.size() && rows_[end].filled == 1) ++end;
    if (end == 0 || end == rows_.size()) return;
    const SampleRow& last = rows_[end - 1];
    const Header next = test(end);
    const bool confirmed = next == Header::kYes && options_.header != false;
    // Above a row of data, a padded row is a title only if it could not be data itself.
    const bool could_be_data =
        looks_typed(last.cells[0].text) || (next == Header::kNo && !looks_typed(rows_[end].cells[0].text));
    const bool padded =
        last.cells.size() > 1 && end == 1 && !could_be_data && !options_.header && options_.columns.empty();
    const bool set_apart = last.blank_follows && (confirmed || (end * 2 <= rows_.size() && options_.header != false));
    // In a sparse or one-column table, rows with one value are just rows.
    if ((!confirmed && (end > 3 || table_width(end) < 2)) || (!padded && !set_apart && !confirmed)) return;
    first_ = end;
    layout_.notes.push_back(fmt::format("{}: skipped the title above line {}. To keep it, pass --skip-rows 0.",
                                        file_.name, rows_[end].line));
  }

  // Refuses what is probably a title, a metadata line or half of a two-row header.
  void check_first_row() const {
    const SampleRow& first = rows_[first_];
    const Place place{.file = file_.name, .line = first.line};
    if (first.malformed) {
      throw Error(place,
                  "text follows a closing quote. Pass --quote none if quotes are data, or --skip-rows if the table "
                  "starts later.");
    }
    if (options_.skip_rows || options_.header || !options_.columns.empty()) return;
    const size_t width = table_width(first_ + 1);
    const auto wide =
        std::ranges::count_if(rows_from(first_ + 1), [&](const auto& row) { return row.filled >= width; });
    if (first.cells.size() < width && wide * 2 > std::ssize(rows_from(first_ + 1)) && !options_.ignore_extra_columns) {
      const auto table = std::ranges::find(rows_, width, &SampleRow::filled);
      throw Error(
          place,
          fmt::format("this row has {}, but line {} has {}. If the table starts there, pass --skip-rows {}. "
                      "Otherwise name all columns with --columns, or drop the last with --extra-columns ignore{}.",
                      counted(std::ssize(first.cells), "cell"), table->line, width, table->line - 1,
                      first.cells.size() == 1 ? ", or --delimiter none for a single column" : ""));
    }
    for (size_t i = first_ + 1; i < std::min(rows_.size(), first_ + 20); ++i) {
      if (i > first_ + 1 && rows_[i - 1].filled >= width) break;
      const HeaderTest later = test_header(rows_[i], rows_from(i + 1), options_);
      const bool gaps = std::ranges::any_of(first.cells, [](const auto& cell) { return cell.text.empty(); });
      const bool clear = later.verdict == Header::kYes && later.against == 0 && later.names >= (gaps ? 1 : 2);
      if (clear && has_distinct_cells(rows_[i]) && rows_[i].filled >= width && rows_from(i + 1).size() >= 2) {
        throw Error(
            {.file = file_.name, .line = rows_[i].line},
            fmt::format("this row looks like a header too. If the table starts here, pass --skip-rows {}. If the "
                        "header is line {} and this is data, pass --header.",
                        rows_[i].line - 1, first.line));
      }
    }
  }

  void choose_header() {
    const SampleRow& first = rows_[first_];
    const Header verdict = test(first_);
    const bool named = !options_.columns.empty();
    layout_.has_header = options_.header.value_or(named ? verdict == Header::kYes : verdict != Header::kNo);
    const bool sure = verdict == Header::kNo ||
                      (verdict == Header::kYes && test_header(first, rows_from(first_ + 1), options_).against == 0);
    if (!options_.header && !sure && !named) {
      layout_.notes.push_back(
          fmt::format("{}: took line {} as the header, which the types cannot confirm. If it is data, "
                      "pass --no-header.",
                      file_.name, first.line));
    } else if (!options_.header && named && layout_.has_header) {
      layout_.notes.push_back(fmt::format(
          "{}: --columns replaces the header in line {}. If it is data, pass --no-header.", file_.name, first.line));
    } else if (!options_.header && !named && !layout_.has_header) {
      layout_.notes.push_back(
          fmt::format("{}: line {} looks like data, so the columns are numbered. Name them with "
                      "--columns, or pass --header.",
                      file_.name, first.line));
    }
    if (layout_.has_header && !named) {
      for (const auto& cell : first.cells) {
        if (layout_.names.emplace_back(cell.text).size() <= kLongestName) continue;
        throw Error({.file = file_.name, .line = first.line},
                    "a column's name is longer than the limit of 64 KB. If this row is data, pass --no-header.");
      }
      layout_.full_width = first.filled;
    } else if (named) {
      layout_.names = options_.columns;
      layout_.full_width = layout_.names.size();
      if (layout_.full_width > std::max(first.cells.size(), table_width(first_))) {
        throw Error({.file = file_.name, .line = first.line},
                    fmt::format("--columns gives {}, but the rows have {}.", counted(std::ssize(layout_.names), "name"),
                                counted(std::ssize(first.cells), "cell")));
      }
    } else {
      layout_.full_width = std::max(first.filled, table_width(first_));
      layout_.names.resize(std::max(first.cells.size(), layout_.full_width));
      for (size_t i = 0; i < layout_.names.size(); ++i) layout_.names[i] = fmt::format("column_{}", i + 1);
    }
    layout_.width = layout_.full_width = std::max<size_t>(1, layout_.full_width);
  }

  // Under a bare header, quotes around nothing but numbers are there to make them text.
  bool quotes_everything() const {
    bool habit = false;
    for (size_t i = first_; i < rows_.size(); ++i) {
      const bool header = i == first_ && layout_.has_header;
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
  size_t first_ = 0;             // The table's first row.
};

}  // namespace

CsvLayout find_layout(const InputFile& file, const ReadOptions& options, char usual_delimiter, size_t head_bytes) {
  return LayoutFinder(file, options).find(usual_delimiter, head_bytes);
}

}  // namespace tablepub
