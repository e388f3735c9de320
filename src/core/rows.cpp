#include "core/rows.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type_traits.h>
#include <arrow/util/byte_size.h>

#include <algorithm>

#include "core/error.h"

namespace tablepub {

int64_t Rows::bytes() const {
  int64_t total = 0;
  for (const ColumnData& column : columns) {
    if (!column) continue;
    if (has_strings(*column->type)) {
      const Strings strings(*column);
      total += 4 * count + (count == 0 ? 0 : strings.offsets[count] - strings.offsets[0]);
    } else if (arrow::is_fixed_width(column->type->id())) {
      total += (column->type->bit_width() * count + 7) / 8;
    } else {
      total += arrow::util::ReferencedBufferSize(*column).ValueOr(arrow::util::TotalBufferSize(*column));
    }
  }
  return total;
}

Rows Rows::slice(int64_t first, int64_t length) const {
  Rows part{.columns = columns, .count = length};
  if (length != count) {
    for (ColumnData& column : part.columns) column = column->Slice(first, length);
  }
  return part;
}

std::vector<Rows> slice_rows(std::span<const Rows> runs, int64_t first, int64_t length) {
  std::vector<Rows> parts;
  for (const Rows& run : runs) {
    const int64_t taken = std::min(run.count - first, length);
    if (taken > 0) {
      parts.push_back(run.slice(first, taken));
      length -= taken;
    }
    first = std::max<int64_t>(0, first - run.count);
  }
  return parts;
}

int64_t count_rows(std::span<const Rows> runs) {
  int64_t count = 0;
  for (const Rows& run : runs) count += run.count;
  return count;
}

ColumnData null_column(const Type& type, int64_t count) { return unwrap(arrow::MakeArrayOfNull(type, count))->data(); }

ColumnData repeat_value(const ColumnData& value, int64_t count) {
  return unwrap(arrow::MakeArrayFromScalar(*unwrap(arrow::MakeArray(value)->GetScalar(0)), count))->data();
}

ColumnData single_text(std::string_view text) {
  return unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(std::string(text)), 1))->data();
}

}  // namespace tablepub
