#include "formats/csv/dialect_sniffer.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/text.h"
#include "core/types.h"
#include "formats/csv/cell_cutter.h"
#include "formats/csv/chunker.h"
#include "formats/text/number.h"
#include "formats/text/table_start.h"

namespace tablepub {
namespace {

// How a dialect reads the head.
struct Trial {
  Dialect dialect;
  double evenness = 0;  // The share of rows with the commonest width above one, and a bonus if the first has it.
  size_t width = 1;
  size_t faults = 0;
  bool all_spaced = true;
  size_t rows_without_quotes = 0;
  bool quotes_span_lines = false;
};

Trial try_dialect(std::string_view head, bool whole, const Dialect& dialect) {
  Trial trial{.dialect = dialect};
  const Split split = split_csv(head, dialect, kSampleRows);
  const CellCutter cutter(head, split, dialect);
  trial.faults = split.ends_in_quotes && (whole || split.rows.empty()) ? 1 : 0;
  std::map<size_t, int> widths;
  size_t first_width = 0;
  int rows = 0;
  for (const CsvRow& row : split.rows) {
    if (row.end == row.begin) continue;
    if (rows++ == 0) first_width = row.cells;
    trial.faults += row.malformed ? 1 : 0;
    if (row.cells > 1) ++widths[row.cells];
    bool quotes = false;
    for (size_t i = 0; i < std::min<size_t>(row.cells, kMaxColumns); ++i) {
      const std::string_view cell = cutter.raw(row, i);
      trial.all_spaced &= i == 0 || cell.empty() || cell[0] == ' ' || (rows > 1 && cell[0] == dialect.quote);
      quotes |= cell.starts_with(dialect.quote);
    }
    trial.rows_without_quotes += quotes ? 0 : 1;
  }
  trial.quotes_span_lines = split.end_line > split.rows.size();
  int most = 0;
  for (const auto& [width, count] : widths) {
    if (count >= most) std::tie(trial.width, most) = std::pair(width, count);
  }
  const double share = rows == 0 ? 0 : static_cast<double>(most) / rows;
  if (first_width > 1 || share > 0.5) trial.evenness = share + (first_width >= trial.width ? 0.5 : 0);
  trial.all_spaced &= most > 0;
  return trial;
}

bool has_pair(std::string_view head, char first, char second) { return head.contains(std::string{first, second}); }

Trial best_quoting(std::string_view head, bool whole, const ReadOptions& options, char delimiter) {
  Dialect dialect{.delimiter = delimiter, .quote = options.quote.value_or('"'), .escape = options.escape.value_or(0)};
  if (dialect.escape == dialect.quote) dialect.escape = 0;
  dialect.escapes_outside_quotes = dialect.escape != 0;
  dialect.space_after_delimiter = delimiter != ' ' && has_pair(head, delimiter, ' ');
  Trial best = try_dialect(head, whole, dialect);
  if (dialect.space_after_delimiter && !best.all_spaced) {
    dialect.space_after_delimiter = false;
    best = try_dialect(head, whole, dialect);
  }
  if (!options.escape && best.faults > 0 && has_pair(head, '\\', dialect.quote)) {
    dialect.escape = '\\';
    if (const Trial escaped = try_dialect(head, whole, dialect); escaped.faults == 0) return escaped;
  }
  // Apostrophes are common in text. They are quotes only if every row has them, from the first byte or of necessity.
  if (!options.quote && (head.starts_with('\'') || has_pair(head, delimiter, '\'')) &&
      !has_pair(head, delimiter, '"')) {
    dialect = best.dialect;
    dialect.quote = '\'';
    const Trial single = try_dialect(head, whole, dialect);
    const bool needed = single.evenness >= 1.5 && best.evenness < 1.5;
    const bool starts_quoted = head.starts_with('\'') && single.rows_without_quotes == 0;
    if (single.faults == 0 && !single.quotes_span_lines &&
        (starts_quoted || (needed && single.rows_without_quotes <= 1)))
      return single;
  }
  return best;
}

// With decimal commas, under a header without one.
bool is_one_column_of_numbers(std::string_view head) {
  const auto lines = split(replace_all(head.substr(0, head.find_last_of("\r\n", 4096)), "\r", "\n"), '\n');
  const auto is_number = [](const std::string& line) {
    return line.empty() || read_number(trimmed(line), ',').has_value();
  };
  return !lines.empty() && (is_number(lines[0]) || !lines[0].contains(',')) &&
         std::ranges::all_of(lines | std::views::drop(1), is_number);
}

bool better(const Trial& trial, const Trial& than) {
  if (trial.evenness == 0) return false;
  if (than.evenness == 0 || trial.faults != than.faults) return than.evenness == 0 || trial.faults < than.faults;
  // Decimal commas can at most double the cells of a row.
  return trial.evenness > than.evenness || (trial.evenness == than.evenness && trial.width > 2 * than.width);
}

}  // namespace

Dialect sniff_dialect(std::string_view head, bool whole, const ReadOptions& options, char usual) {
  if (options.delimiter) return best_quoting(head, whole, options, *options.delimiter).dialect;
  const Trial fallback = best_quoting(head, whole, options, usual);
  if (usual != ',' && fallback.evenness > 0) return fallback.dialect;
  // The rarer a character is in text, the earlier it stands, and so wins a tie.
  Trial best{.dialect = fallback.dialect};
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (!head.contains(delimiter)) continue;
    const Trial trial = delimiter == usual ? fallback : best_quoting(head, whole, options, delimiter);
    // A file called .tsv has one column unless even its header says otherwise.
    if (better(trial, best) && (usual == ',' || trial.evenness >= 1.5)) best = trial;
  }
  if (options.decimal == ',' && best.dialect.delimiter == ',' && is_one_column_of_numbers(head))
    best.dialect.delimiter = 0;
  return best.dialect;
}

}  // namespace tablepub
