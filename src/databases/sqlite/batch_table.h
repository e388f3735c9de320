#pragma once

#include <cstdint>
#include <string>

#include "databases/sqlite/connection.h"
#include "databases/sqlite/values.h"

namespace tablepub::sqlite {

// Shows SQLite some rows of a batch as a virtual table. It pulls values from that faster than they can be bound.
class BatchTable {
 public:
  static constexpr const char* kName = "_tablepub_batch";

  BatchTable(const Connection& connection, size_t columns);
  BatchTable(const BatchTable&) = delete;
  BatchTable& operator=(const BatchTable&) = delete;
  ~BatchTable();

  void show(const Values& values, int64_t first, int64_t count) {
    begin_ = values.row(first);
    end_ = values.row(first + count);
  }

 private:
  struct Module;

  const Connection& connection_;
  size_t columns_;
  const Values::Value* begin_ = nullptr;
  const Values::Value* end_ = nullptr;
};

}  // namespace tablepub::sqlite
