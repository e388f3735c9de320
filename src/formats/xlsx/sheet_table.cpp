#include "formats/xlsx/sheet_table.h"

#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "formats/text/evidence.h"
#include "formats/text/table_start.h"

namespace tablepub::xlsx {
namespace {

// What --sheet and --range ask for.
struct Request {
  std::string sheet;
  Range range;
};

Request request_of(const Workbook& workbook, const std::string& file, const ReadOptions& options) {
  Request request{.sheet = options.sheet};
  if (!options.range.empty()) {
    const auto named = workbook.names.find(folded(options.range));
    const std::string& text = named == workbook.names.end() ? options.range : named->second;
    const size_t start = text.rfind('!') + 1;
    if (start > 0) request.sheet = text.substr(0, start - 1);
    if (start > 2 && text[0] == '\'') request.sheet = replace_all(text.substr(1, start - 3), "''", "'");
    const auto range = Range::parse(text.substr(start));
    if (!range)
      wrong_usage("--range takes cells such as B3:F100, B3:F or B3, or a name that {} defines, not {}.", file,
                  in_quotes(options.range));
    request.range = *range;
  }
  request.range.first_row += std::min(options.skip_rows.value_or(0), kMaxSheetRows);
  return request;
}

size_t sheet_named(const Workbook& workbook, const std::string& file, const std::string& wanted) {
  std::vector<std::string> names;
  for (const Workbook::Sheet& sheet : workbook.sheets) {
    if (folded(trimmed(sheet.name)) == folded(trimmed(wanted))) return names.size();
    names.push_back(printable(sheet.name));
  }
  if (const size_t number = to_number<size_t>(wanted).value_or(0); number >= 1 && number <= names.size())
    return number - 1;
  fail("{} has no sheet {}.{} Its sheets are {}.", file, in_quotes(wanted), did_you_mean(wanted, names),
       list_some(names));
}

// The first rows that have a value, with a cell for each column from A on.
std::vector<SampleRow> sample(Sheet sheet, size_t most_rows, const Context& context) {
  std::vector<SampleRow> rows;
  while (rows.size() < most_rows && !sheet.ended()) {
    context.check_stop();
    const SheetRows some = sheet.next(16 << 10)();
    for (const SheetRows::Row& row : some.rows) {
      if (row.first == row.end || rows.size() == most_rows) continue;
      if (!rows.empty()) rows.back().blank_follows = row.number > rows.back().line + 1;
      SampleRow& own = rows.emplace_back(row.number);
      for (const SheetRows::Value& value : some.values_of(row)) {
        own.cells.resize(value.column);
        own.cells.push_back({std::string(value.cell.text()), value.cell.quoting});
      }
      own.filled = own.cells.size();
    }
  }
  return rows;
}

size_t first_value(const SampleRow& row) {
  const auto found = std::ranges::find_if(row.cells, [](const auto& cell) { return !cell.text.empty(); });
  return std::min<size_t>(found - row.cells.begin(), row.cells.size() - 1);
}

// Makes the rows what a CSV export of just the table would have, and returns its first column.
uint32_t crop(std::vector<SampleRow>& rows, std::optional<uint32_t> given_left, const ReadOptions& options) {
  const auto is_lone = [](const SampleRow& row) { return first_value(row) + 1 == row.cells.size(); };
  auto body = std::ranges::find_if_not(rows, is_lone);
  // A title may stand in any column.
  const bool titled =
      body != rows.begin() && body != rows.end() && !options.skip_rows &&
      (body[-1].blank_follows || test_header(*body, {body + 1, rows.end()}, options).verdict == Header::kYes);
  if (!titled) body = rows.begin();
  size_t left = given_left.value_or(kMaxSheetColumns);
  size_t end = 0;
  for (const SampleRow& row : std::span(body, rows.end())) {
    left = std::min(left, first_value(row));
    end = std::max(end, row.cells.size());
  }
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    row->cells.erase(row->cells.begin(), row < body ? row->cells.end() - 1 : row->cells.begin() + left);
    row->filled = row->cells.size();
    row->cells.resize(end - left);
  }
  return left;
}

// The columns whose cells all hold text that spells a plain number.
std::vector<std::string> numbers_as_text(std::span<const SampleRow> rows, std::span<const std::string> names) {
  std::vector<std::string> columns;
  for (size_t i = 0; i < names.size(); ++i) {
    Evidence evidence;
    for (const SampleRow& row : rows) {
      if (i >= row.filled || row.cells[i].quoting != Quoting::kLiteral) continue;
      evidence.add({row.cells[i].text.data(), static_cast<uint32_t>(row.cells[i].text.size())}, 1, {ReadOptions()});
    }
    if (evidence.values > 0 && evidence.first_text_line == 0) columns.push_back(printable(names[i]));
  }
  return columns;
}

}  // namespace

SheetTable find_table(const InputFile& file, const ReadOptions& given, const Context& context) {
  if (file.size == 0) fail("{} is empty.", file.name);
  const Workbook workbook(file);
  const Request request = request_of(workbook, file.name, given);
  const auto head_of = [&](size_t sheet, const Range& range, size_t rows) {
    return sample(Sheet(workbook, workbook.sheets[sheet].part, range, given, context), rows, context);
  };
  SheetTable table{.file = file, .rows = request.range};
  if (request.sheet.empty() && workbook.sheets.size() > 1) {
    std::vector<size_t> filled;
    for (size_t i = 0; i < workbook.sheets.size(); ++i) {
      if (!head_of(i, {}, 1).empty()) filled.push_back(i);
    }
    std::ranges::stable_partition(filled, [&](size_t i) { return !workbook.sheets[i].hidden; });
    std::vector<std::string> names;
    for (const size_t i : filled) names.push_back(in_quotes(workbook.sheets[i].name));
    if (!filled.empty()) table.sheet = filled[0];
    if (filled.size() > 1)
      table.notes.push_back(fmt::format("{}: read the sheet {}, and not {}. Choose with --sheet.", file.name, names[0],
                                        list_some(std::span(names).subspan(1))));
  } else if (!request.sheet.empty()) {
    table.sheet = sheet_named(workbook, file.name, request.sheet);
  }
  table.sheet_name = workbook.sheets[table.sheet].name;
  table.packing = static_cast<double>(file.size) / static_cast<double>(workbook.sheets[table.sheet].part.size + 1);

  std::vector<SampleRow> rows = head_of(table.sheet, request.range, kSampleRows);
  if (rows.empty())
    fail("{} is empty: the sheet {} has no values{}.", file.name, in_quotes(table.sheet_name),
         given.range.empty() && !given.skip_rows ? "" : " there");
  ReadOptions options = given;
  if (!options.range.empty()) options.skip_rows = options.skip_rows.value_or(0);
  table.left = crop(rows, options.range.empty() ? std::nullopt : std::optional(request.range.first_column), options);
  TableStart start = find_table_start(rows, Origins(file.name, /*counts_lines=*/false), options);
  table.has_header = start.has_header;
  table.rows.first_row = rows[start.first].line + (start.has_header ? 1 : 0);
  table.names = std::move(start.names);
  table.keys = distinct_names(table.names);
  table.named = start.full_width;
  table.notes.insert(table.notes.end(), start.notes.begin(), start.notes.end());
  if (const auto columns =
          numbers_as_text(std::span(rows).subspan(start.first + (start.has_header ? 1 : 0)), table.keys);
      !columns.empty() && context.job().edits.types.empty())
    table.notes.push_back(fmt::format("{} stores numbers as text in {}, and they stay text. --type converts them.",
                                      file.name, list_some(columns)));
  return table;
}

}  // namespace tablepub::xlsx
