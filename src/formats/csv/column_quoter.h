#pragma once

#include <span>
#include <vector>

#include "core/job.h"
#include "formats/text/column_formatter.h"

namespace tablepub {

// Spells a column's values as CSV cells, quoted where they would otherwise read back as something else.
class ColumnQuoter {
 public:
  // The options' delimiter and decimal mark are set.
  explicit ColumnQuoter(const WriteOptions& options) : options_(options), formatter_(options.decimal) {}

  // The cells last until the next call.
  std::span<const Cell> spell(const arrow::ArrayData& data, int64_t first, int64_t count);
  // No less than the size of those cells together.
  size_t size_bound() const { return formatter_.all_text().size() + quoted_.size() + 5 * needs_quotes_.size(); }

 private:
  void flag_cells_holding(char c, std::span<const Cell> cells);
  void quote(std::span<Cell> cells);

  const WriteOptions& options_;
  ColumnFormatter formatter_;
  std::vector<uint8_t> needs_quotes_;
  bool any_needs_quotes_ = false;
  Bytes quoted_;
};

}  // namespace tablepub
