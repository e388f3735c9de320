#include "databases/endless_times.h"

#include <algorithm>
#include <limits>

#include "core/text_builder.h"
#include "formats/text/column_formatter.h"
#include "formats/text/moment.h"

namespace tablepub {
namespace {

template <class T>
ColumnData spell_out(const ColumnData& column, T low, T high) {
  const std::span values(column->GetValues<T>(1), column->length);
  if (std::ranges::none_of(values, [&](T value) { return value <= low || value >= high; })) return column;
  const Validity valid(*column);
  TextBuilder texts;
  for (int64_t row = 0; row < column->length; ++row) {
    if (!valid[row]) {
      texts.add_null();
    } else if (column->type->id() == arrow::Type::TIME64 || (values[row] > low && values[row] < high)) {
      texts.add(value_text(*column, row).value_or(""));
    } else {
      texts.add(values[row] > 0 ? "infinity" : "-infinity");
    }
  }
  return texts.finish();
}

}  // namespace

ColumnData spell_out_infinities(const ColumnData& column) {
  switch (column->type->id()) {
    case arrow::Type::DATE32: return spell_out<int32_t>(column, -INT32_MAX, INT32_MAX);
    case arrow::Type::TIMESTAMP: return spell_out<int64_t>(column, -INT64_MAX, INT64_MAX);
    // 24:00:00 is no time of day elsewhere.
    case arrow::Type::TIME64: return spell_out<int64_t>(column, -1, kSecondsPerDay * ticks_per_second(*column->type));
    default: return column;
  }
}

}  // namespace tablepub
