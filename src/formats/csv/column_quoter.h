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
  // With `guard_dialect`, text is also quoted for separators other than the one in use, which a reader might take up.
  ColumnQuoter(const WriteOptions& options, bool guard_dialect)
      : options_(options), guard_dialect_(guard_dialect), formatter_(options.decimal) {}

  // The cells last until the next call.
  std::span<const Cell> spell(const arrow::ArrayData& data, int64_t first, int64_t count);
  // No less than the size of those cells together.
  size_t size_bound() const { return formatter_.all_text().size() + quoted_.size() + 5 * needs_quotes_.size(); }

 private:
  void flag_cells_holding(char c, std::span<const Cell> cells);
  void quote(std::span<Cell> cells);

  const WriteOptions& options_;
  bool guard_dialect_;
  ColumnFormatter formatter_;
  std::vector<uint8_t> needs_quotes_;
  bool any_needs_quotes_ = false;
  Bytes quoted_;
};

}  // namespace tablepub
