#include "core/bytes.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace tablepub {

std::shared_ptr<arrow::ResizableBuffer> allocate(size_t size) {
  std::shared_ptr<arrow::ResizableBuffer> buffer =
      unwrap(arrow::AllocateResizableBuffer(static_cast<int64_t>(size + kSlack)));
  check(buffer->Resize(static_cast<int64_t>(size), /*shrink_to_fit=*/false));
  return buffer;
}

void Bytes::grow(size_t needed) {
  capacity_ = std::max(needed, capacity_ + capacity_ / 2);
  auto larger = allocate(capacity_);
  if (size_ > 0) std::memcpy(larger->mutable_data(), data_, size_);
  buffer_ = std::move(larger);
  data_ = buffer_->mutable_data_as<char>();
}

std::shared_ptr<arrow::Buffer> Bytes::release() {
  room(0);
  check(buffer_->Resize(static_cast<int64_t>(size_), /*shrink_to_fit=*/false));
  return std::exchange(*this, {}).buffer_;
}

}  // namespace tablepub
