#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "core/rows.h"
#include "drives/local/file.h"

namespace tablepub {

// Rows put aside in a temporary file, which is made on first use. Any thread may call it.
class Spill : public std::enable_shared_from_this<Spill> {
 public:
  // The file goes with its last ticket.
  struct Ticket {
    std::shared_ptr<const Spill> spill;
    int64_t offset = 0;
    int64_t size = 0;
  };

  explicit Spill(std::string folder) : folder_(std::move(folder)) {}

  // All rows have the same columns.
  Ticket put(const Rows& rows);
  Rows get(const Ticket& ticket) const;

 private:
  std::string folder_;
  std::once_flag opened_;
  File file_;
  std::shared_ptr<arrow::Schema> schema_;
  std::atomic<int64_t> end_ = 0;
};

}  // namespace tablepub
