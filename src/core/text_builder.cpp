#include "core/text_builder.h"

#include <arrow/util/bit_util.h>

#include <utility>

namespace tablepub {

ColumnData TextBuilder::finish(const Type& type) {
  const int64_t rows = std::ssize(offsets_) - 1;
  const std::vector<int64_t> nulls = std::exchange(nulls_, {});
  bytes.room(0);
  return arrow::ArrayData::Make(
      type, rows,
      {validity_without(nulls, rows), arrow::Buffer::FromVector(std::exchange(offsets_, {0})), bytes.release()},
      std::ssize(nulls));
}

std::shared_ptr<arrow::Buffer> validity_without(std::span<const int64_t> null_rows, int64_t rows) {
  if (null_rows.empty()) return nullptr;
  const auto bits = allocate((rows + 7) / 8);
  std::memset(bits->mutable_data(), 0xFF, bits->size());
  for (const int64_t row : null_rows) arrow::bit_util::ClearBit(bits->mutable_data(), row);
  return bits;
}

}  // namespace tablepub
