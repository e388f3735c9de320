#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "core/batch.h"
#include "core/workers.h"

namespace tablepub {

// Keeps some batches ready from a decoder that works in bursts, so that other workers have something to do during one.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  // `decode` is called by one thread at a time, gives nothing at the end, and owns all that it uses.
  ReadAhead(Workers& workers, int64_t bytes, std::function<std::optional<Batch>()> decode)
      : workers_(workers), limit_(bytes), decode_(std::move(decode)) {}

  std::optional<Batch> next();

 private:
  // Returns whether more should be decoded.
  bool decode_one();

  Workers& workers_;
  int64_t limit_;
  std::function<std::optional<Batch>()> decode_;
  std::mutex decoding_;
  std::mutex mutex_;  // For all that follows.
  std::deque<std::pair<Batch, int64_t>> ready_;
  int64_t ready_bytes_ = 0;
  bool filling_ = false;
  bool ended_ = false;
  std::exception_ptr error_;
};

}  // namespace tablepub
