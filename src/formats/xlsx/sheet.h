#pragma once

#include <memory>
#include <vector>

#include "formats/records/records.h"
#include "formats/xlsx/shared_strings.h"
#include "formats/xlsx/workbook.h"

namespace tablepub::xlsx {

// Some rows of a sheet, with just the cells that hold a value.
struct SheetRows {
  struct Value {
    Cell cell;
    uint32_t column = 0;
    const char* fault = nullptr;  // Why it cannot be read.
  };
  struct Row {
    int64_t number;
    size_t first;
    size_t end;
  };

  std::span<const Value> values_of(const Row& row) const {
    return std::span(values).subspan(row.first, row.end - row.first);
  }

  std::vector<Row> rows;
  std::vector<Value> values;
  std::shared_ptr<Records> records = std::make_shared<Records>();  // Empty so far, but it keeps the cells' text.
};

// Reads the part of a sheet that lies in a range.
class Sheet {
 public:
  // The workbook and the options outlive the sheet and its results.
  Sheet(const Workbook& workbook, const InputFile& part, const Range& range, const ReadOptions& options,
        const Context& context);

  // The result may run on any thread, and is null at the end.
  std::move_only_function<SheetRows()> next(size_t bytes);
  bool ended() const { return chunker_.ended() || last_row_ >= range_.last_row; }

 private:
  int64_t last_row_in(std::string_view xml) const;

  const Workbook& workbook_;
  const InputFile& part_;
  Range range_;
  const ReadOptions& options_;
  std::shared_ptr<SharedStrings> strings_;
  ElementChunker chunker_;
  int64_t last_row_ = 0;
};

}  // namespace tablepub::xlsx
