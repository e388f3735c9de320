#include "formats/text/table_start.h"

#include <algorithm>
#include <map>

#include "core/text.h"

namespace tablepub {
namespace {

constexpr size_t kLongestName = 64 << 10;

// Names differ, unless they are units; the same placeholder in each column is data.
bool has_distinct_cells(const SampleRow& row) {
  return std::ranges::none_of(row.cells, [&](const auto& cell) {
    return cell.text.size() > 3 && std::ranges::count(row.cells, cell.text, &SampleRow::Value::text) > 1;
  });
}

class StartFinder {
 public:
  StartFinder(std::span<const SampleRow> rows, const Origins& file, const ReadOptions& options)
      : rows_(rows), file_(file), options_(options) {}

  TableStart find() && {
    if (!options_.skip_rows) skip_titles();
    check_first_row();
    choose_header();
    return std::move(table_);
  }

 private:
  std::string at(const SampleRow& row) const {
    return fmt::format("{} {}", file_.place_at(row.line).line > 0 ? "line" : "row", row.line);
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
    table_.first = end;
    table_.notes.push_back(
        fmt::format("{}: skipped the title above {}. To keep it, pass --skip-rows 0.", file_.file(), at(rows_[end])));
  }

  // Refuses what is probably a title, a metadata line or half of a two-row header.
  void check_first_row() const {
    const SampleRow& first = rows_[table_.first];
    const Place place = file_.place_at(first.line);
    if (first.malformed) {
      throw Error(place,
                  "text follows a closing quote. Pass --quote none if quotes are data, or --skip-rows if the table "
                  "starts later.");
    }
    if (options_.skip_rows || options_.header || !options_.columns.empty()) return;
    const size_t width = table_width(table_.first + 1);
    const auto wide =
        std::ranges::count_if(rows_from(table_.first + 1), [&](const auto& row) { return row.filled >= width; });
    if (first.cells.size() < width && wide * 2 > std::ssize(rows_from(table_.first + 1)) &&
        !options_.ignore_extra_columns) {
      const auto table = std::ranges::find(rows_, width, &SampleRow::filled);
      throw Error(
          place,
          fmt::format("this row has {}, but {} has {}. If the table starts there, pass --skip-rows {}. "
                      "Otherwise name all columns with --columns, or drop the last with --extra-columns ignore{}.",
                      counted(std::ssize(first.cells), "cell"), at(*table), width, table->line - 1,
                      first.cells.size() == 1 ? ", or --delimiter none for a single column" : ""));
    }
    for (size_t i = table_.first + 1; i < std::min(rows_.size(), table_.first + 20); ++i) {
      if (i > table_.first + 1 && rows_[i - 1].filled >= width) break;
      const HeaderTest later = test_header(rows_[i], rows_from(i + 1), options_);
      const bool gaps = std::ranges::any_of(first.cells, [](const auto& cell) { return cell.text.empty(); });
      const bool clear = later.verdict == Header::kYes && later.against == 0 && later.names >= (gaps ? 1 : 2);
      if (clear && has_distinct_cells(rows_[i]) && rows_[i].filled >= width && rows_from(i + 1).size() >= 2) {
        throw Error(
            file_.place_at(rows_[i].line),
            fmt::format("this row looks like a header too. If the table starts here, pass --skip-rows {}. If the "
                        "header is {} and this is data, pass --header.",
                        rows_[i].line - 1, at(first)));
      }
    }
  }

  void choose_header() {
    const SampleRow& first = rows_[table_.first];
    const Header verdict = test(table_.first);
    const bool named = !options_.columns.empty();
    table_.has_header = options_.header.value_or(named ? verdict == Header::kYes : verdict != Header::kNo);
    const bool sure =
        verdict == Header::kNo ||
        (verdict == Header::kYes && test_header(first, rows_from(table_.first + 1), options_).against == 0);
    if (!options_.header && !sure && !named) {
      table_.notes.push_back(
          fmt::format("{}: took {} as the header, which the types cannot confirm. If it is data, "
                      "pass --no-header.",
                      file_.file(), at(first)));
    } else if (!options_.header && named && table_.has_header) {
      table_.notes.push_back(fmt::format("{}: --columns replaces the header in {}. If it is data, pass --no-header.",
                                         file_.file(), at(first)));
    } else if (!options_.header && !named && !table_.has_header) {
      table_.notes.push_back(
          fmt::format("{}: {} looks like data, so the columns are numbered. Name them with "
                      "--columns, or pass --header.",
                      file_.file(), at(first)));
    }
    if (table_.has_header && !named) {
      for (const auto& cell : first.cells) {
        if (table_.names.emplace_back(cell.text).size() <= kLongestName) continue;
        throw Error(file_.place_at(first.line),
                    "a column's name is longer than the limit of 64 KB. If this row is data, pass --no-header.");
      }
      table_.full_width = first.filled;
    } else if (named) {
      table_.names = options_.columns;
      table_.full_width = table_.names.size();
      if (table_.full_width > std::max(first.cells.size(), table_width(table_.first))) {
        throw Error(file_.place_at(first.line),
                    fmt::format("--columns gives {}, but the rows have {}.", counted(std::ssize(table_.names), "name"),
                                counted(std::ssize(first.cells), "cell")));
      }
    } else {
      table_.full_width = std::max(first.filled, table_width(table_.first));
      table_.names.resize(std::max(first.cells.size(), table_.full_width));
      for (size_t i = 0; i < table_.names.size(); ++i) table_.names[i] = fmt::format("column_{}", i + 1);
    }
    table_.full_width = std::max<size_t>(1, table_.full_width);
  }

  std::span<const SampleRow> rows_;
  const Origins& file_;
  const ReadOptions& options_;
  TableStart table_;
};

}  // namespace

TableStart find_table_start(std::span<const SampleRow> rows, const Origins& file, const ReadOptions& options) {
  return StartFinder(rows, file, options).find();
}

}  // namespace tablepub
