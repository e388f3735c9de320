#pragma once

#include <arrow/array/data.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/types.h"

namespace tablepub {

using ColumnData = std::shared_ptr<arrow::ArrayData>;

// Arrow columns of one length. Their names are in the plan.
struct Rows {
  std::vector<ColumnData> columns;
  int64_t count = 0;

  int64_t bytes() const;
  Rows slice(int64_t first, int64_t length) const;
};

// Rows `first` to `first + length` of the runs taken as one.
std::vector<Rows> slice_rows(std::span<const Rows> runs, int64_t first, int64_t length);
int64_t count_rows(std::span<const Rows> runs);

// Deals the rows of `runs` into groups, keeping their order. `group_of` has an entry for each row.
// Each group owns its memory; one without rows has no columns.
std::vector<Rows> split_rows(std::span<const Rows> runs, std::span<const uint32_t> group_of, size_t groups);

ColumnData null_column(const Type& type, int64_t count);
// The first value of `value`, `count` times.
ColumnData repeat_value(const ColumnData& value, int64_t count);
ColumnData single_text(std::string_view text);

inline bool bit_at(const uint8_t* bits, int64_t index) { return ((bits[index >> 3] >> (index & 7)) & 1) != 0; }

// Tells NULLs from values, also in a column without a validity bitmap.
class Validity {
 public:
  explicit Validity(const arrow::ArrayData& data)
      : bits_(data.MayHaveNulls() ? data.buffers[0]->data() : nullptr), offset_(data.offset) {}

  bool all() const { return bits_ == nullptr; }
  bool operator[](int64_t row) const { return bits_ == nullptr || bit_at(bits_, offset_ + row); }

 private:
  const uint8_t* bits_;
  int64_t offset_;
};

// The values of a text or binary column.
class Strings {
 public:
  explicit Strings(const arrow::ArrayData& data)
      : offsets(data.GetValues<int32_t>(1)), bytes(data.GetValues<char>(2, 0)) {}

  std::string_view operator[](int64_t row) const {
    return {bytes + offsets[row], static_cast<size_t>(offsets[row + 1] - offsets[row])};
  }

  const int32_t* offsets;
  const char* bytes;
};

inline bool has_strings(const arrow::DataType& type) {
  return type.id() == arrow::Type::STRING || type.id() == arrow::Type::BINARY;
}

}  // namespace tablepub
