#pragma once

#include <span>
#include <string>

#include "core/bytes.h"
#include "core/rows.h"
#include "formats/text/column_formatter.h"

namespace tablepub::xlsx {

// The part of a workbook that the cells' styles refer to.
std::string styles_xml();

void append_header_cell(std::string_view text, Bytes& out);

// Writes one column as typed cells. A value that Excel would change becomes text, which it leaves alone.
class CellWriter {
 public:
  // Takes some rows, which `append` then counts from 0.
  void take(const arrow::ArrayData& data, int64_t first, int64_t count);
  void append(int64_t row, Bytes& out);

  bool fell_back() const { return fell_back_; }

 private:
  bool append_moment(int64_t row, Bytes& out) const;

  ColumnFormatter formatter_;
  std::span<const Cell> cells_;
  const arrow::ArrayData* data_ = nullptr;
  arrow::Type::type id_ = arrow::Type::NA;
  int64_t first_ = 0;
  std::string number_start_;
  bool fell_back_ = false;
};

}  // namespace tablepub::xlsx
