#pragma once

#include <arrow/type_fwd.h>

#include <string_view>
#include <vector>

#include "core/bytes.h"
#include "core/rows.h"

namespace tablepub {

// Builds a text or binary column, one value at a time.
class TextBuilder {
 public:
  void add(std::string_view text) {
    bytes.append(text);
    end_value();
  }
  // Ends a value that was written straight to `bytes`.
  void end_value() { offsets_.push_back(static_cast<int32_t>(bytes.size())); }
  void add_null() {
    nulls_.push_back(std::ssize(offsets_) - 1);
    end_value();
  }
  // It is empty again afterwards.
  ColumnData finish(const Type& type = arrow::utf8());

  Bytes bytes;

 private:
  std::vector<int32_t> offsets_ = {0};
  std::vector<int64_t> nulls_;
};

// A validity bitmap in which just these rows are NULL. Null if there are none.
std::shared_ptr<arrow::Buffer> validity_without(std::span<const int64_t> null_rows, int64_t rows);

}  // namespace tablepub
