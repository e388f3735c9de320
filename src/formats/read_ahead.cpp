#include "formats/read_ahead.h"

namespace tablepub {

// The caller holds decoding_, under which alone ended_ changes.
bool ReadAhead::decode_one() {
  if (ended_) return false;
  std::optional<Batch> batch;
  std::exception_ptr error;
  try {
    batch = decode_();
  } catch (...) {
    error = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  error_ = error;
  ended_ = !batch;
  if (!batch) return false;
  const int64_t bytes = batch->rows.bytes() + 4096;
  ready_.emplace_back(std::move(*batch), bytes);
  return (ready_bytes_ += bytes) < limit_;
}

std::optional<Batch> ReadAhead::next() {
  std::unique_lock lock(mutex_);
  if (ready_.empty()) {
    lock.unlock();
    const std::scoped_lock decoding(decoding_);
    lock.lock();
    if (ready_.empty()) {
      lock.unlock();
      decode_one();
      lock.lock();
    }
    if (ready_.empty() && error_) std::rethrow_exception(error_);
    if (ready_.empty()) return std::nullopt;
  }
  auto [batch, bytes] = std::move(ready_.front());
  ready_.pop_front();
  ready_bytes_ -= bytes;
  if (!ended_ && ready_bytes_ < limit_ * 3 / 4 && workers_.size() > 1 && !std::exchange(filling_, true)) {
    workers_.submit([self = shared_from_this()] {
      for (bool more = true; more;) {
        const std::scoped_lock decoding(self->decoding_);
        more = self->decode_one();
      }
      const std::scoped_lock done(self->mutex_);
      self->filling_ = false;
    });
  }
  return std::move(batch);
}

}  // namespace tablepub
