#include "core/input_file.h"

#include <arrow/buffer.h>

#include <algorithm>

namespace tablepub {

arrow::Result<int64_t> SeekableFile::Read(int64_t size, void* out) {
  ARROW_ASSIGN_OR_RAISE(const int64_t got, read_at(position_, {static_cast<char*>(out), static_cast<size_t>(size)}));
  position_ += got;
  return got;
}

arrow::Result<std::shared_ptr<arrow::Buffer>> SeekableFile::Read(int64_t size) {
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(std::min(size, size_)));
  ARROW_ASSIGN_OR_RAISE(const int64_t got, Read(buffer->size(), buffer->mutable_data()));
  return arrow::SliceBuffer(std::move(buffer), 0, got);
}

arrow::Status SeekableFile::Seek(int64_t position) {
  if (position < 0) return arrow::Status::Invalid("a position in it is negative");
  position_ = position;
  return arrow::Status::OK();
}

}  // namespace tablepub
