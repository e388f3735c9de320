#include "formats/xlsx/xlsx_reader.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "core/names.h"
#include "core/text.h"
#include "formats/records/record_reader.h"
#include "formats/xlsx/sheet_table.h"

namespace tablepub {
namespace {

using xlsx::SheetRows;
using xlsx::SheetTable;

// Gives a sheet's values the names of their columns.
class RecordMaker {
 public:
  RecordMaker(const SheetTable& table, SheetRows rows)
      : table_(table), rows_(std::move(rows)), records_(*rows_.records) {
    records_.batch.origins = Origins(table.file.name, /*counts_lines=*/false);
    records_.batch.source_bytes = std::llround(static_cast<double>(records_.batch.source_bytes) * table.packing);
    records_.start_with(table.keys, rows_.rows.size());
  }

  // With `last_row`, the empty rows after that one are NULL instead of skipped.
  std::shared_ptr<Records> make(int64_t* last_row = nullptr) && {
    for (const SheetRows::Row& row : rows_.rows) {
      const auto values = rows_.values_of(row);
      if (values.empty()) {
        records_.batch.skipped += last_row == nullptr ? 1 : 0;
        continue;
      }
      if (last_row != nullptr) {
        if (row.number > xlsx::kMaxSheetRows) fail("{} has more rows than a sheet can.", table_.file.name);
        for (int64_t empty = std::exchange(*last_row, row.number) + 1; empty < row.number; ++empty)
          records_.end_record(empty, "");
      }
      add_row(row.number, values);
    }
    records_.first_width = table_.named;
    return std::move(rows_.records);
  }

 private:
  std::string key_of(uint32_t column) const {
    if (column - table_.left < table_.keys.size()) return table_.keys[column - table_.left];
    std::string key = column < table_.left ? "column_" + xlsx::column_letters(column)
                                           : fmt::format("column_{}", column - table_.left + 1);
    while (std::ranges::contains(table_.keys, key)) key += '_';
    return key;
  }

  void add_row(int64_t number, std::span<const SheetRows::Value> values) {
    if (const auto bad = std::ranges::find_if(values, &SheetRows::Value::fault); bad != values.end()) {
      nlohmann::ordered_json original;
      for (const SheetRows::Value& value : values) original[key_of(value.column)] = value.cell.text();
      return records_.set_aside({.file = table_.file.name, .row = number, .column = key_of(bad->column)}, bad->fault,
                                original.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    }
    for (const SheetRows::Value& value : values) {
      if (const uint32_t field = value.column - table_.left; field < table_.keys.size()) {
        records_.add_at(field, value.cell);
        continue;
      }
      const auto [outside, is_new] = outside_.try_emplace(value.column);
      if (is_new) outside->second = key_of(value.column);
      records_.add(outside->second, value.cell);
      if (records_.notes.empty())
        records_.notes.push_back(table_.file.name +
                                 " has values beside its table, which get columns of their own. See --range.");
    }
    records_.end_record(number, "");
  }

  const SheetTable& table_;
  SheetRows rows_;
  Records& records_;
  std::map<uint32_t, std::string> outside_;
};

class SheetStream : public RecordStream {
 public:
  SheetStream(std::shared_ptr<const SheetTable> table, const ReadOptions& options, const Context& context)
      : table_(std::move(table)),
        workbook_(std::make_shared<xlsx::Workbook>(table_->file)),
        sheet_(*workbook_, workbook_->sheets.at(table_->sheet).part, table_->rows, options, context),
        last_row_(table_->rows.first_row - 1) {}

  Cut next(size_t bytes, size_t most_records) override {
    constexpr size_t kShortestRow = 32;
    // The parser's tree takes several times the text's room, and should stay in the cache.
    auto cut = sheet_.next(std::min(std::min<size_t>(bytes, table_->keys.size() << 14) / kShortestRow, most_records) *
                           kShortestRow);
    if (!cut) return started_ ? nullptr : finished(SheetRows());
    started_ = true;
    if (table_->keys.size() == 1) return finished(cut());
    return [table = table_, workbook = workbook_, cut = std::move(cut)]() mutable {
      return RecordMaker(*table, cut()).make();
    };
  }

  bool ended() override { return sheet_.ended(); }

 private:
  // In a table of one column, an empty row before the last value is NULL.
  Cut finished(SheetRows rows) {
    started_ = true;
    return [records = RecordMaker(*table_, std::move(rows)).make(&last_row_)] { return records; };
  }

  std::shared_ptr<const SheetTable> table_;
  std::shared_ptr<const xlsx::Workbook> workbook_;
  xlsx::Sheet sheet_;
  int64_t last_row_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<FileReader> open_xlsx(InputFile file, const ReadOptions& options, Context& context,
                                      const FormatChoice& /*choice*/) {
  const std::string name = file.name;
  const auto look = [file = std::move(file), &options, &context] {
    const auto table = std::make_shared<const SheetTable>(xlsx::find_table(file, options, context));
    return RecordFormat{
        .start = [table, &options, &context] { return std::make_unique<SheetStream>(table, options, context); },
        .dialect = {{"sheet", table->sheet_name},
                    {"header", table->has_header ? "yes" : "no"},
                    {"skip-rows", std::to_string(table->rows.first_row - (table->has_header ? 2 : 1))}},
        .style = {{.sheet = table->sheet_name}},
        .has_numbers = true,
        .names = table->names,
        .notes = table->notes};
  };
  return make_record_reader(name, look, options, context);
}

}  // namespace tablepub
