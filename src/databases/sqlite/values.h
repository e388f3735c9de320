#pragma once

#include <cstdint>
#include <vector>

#include "core/batch.h"
#include "formats/text/column_formatter.h"

namespace tablepub::sqlite {

// Rejects the rows with a value that SQLite would change in these columns.
void reject_changed_values(const Columns& columns, Batch& batch);

// A batch as the values that SQLite stores, row after row.
class Values {
 public:
  struct Value {
    enum class Kind : uint8_t { kNull, kInteger, kReal, kText, kBlob };

    union {
      int64_t integer;
      double real;
      const char* bytes;
    };
    int32_t size;
    Kind kind;
  };

  explicit Values(Rows rows);

  const Value* row(int64_t index) const { return values_->data_as<Value>() + index * std::ssize(rows_.columns); }
  int64_t rows() const { return rows_.count; }

 private:
  void fill(size_t column, int64_t first, int64_t count);

  Rows rows_;
  std::shared_ptr<arrow::Buffer> values_;
  ColumnFormatter formatter_;
  std::vector<std::shared_ptr<arrow::Buffer>> texts_;  // Of dates and other values that are stored as text.
};

}  // namespace tablepub::sqlite
