#pragma once

#include <arrow/io/interfaces.h>

#include <orc/OrcFile.hh>

#include "core/error.h"

namespace tablepub {

// Lets ORC's library read one of Arrow's files.
class OrcInput : public orc::InputStream {
 public:
  OrcInput(std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t size, std::string name)
      : file_(std::move(file)), size_(size), name_(std::move(name)) {}

  uint64_t getLength() const override { return size_; }
  uint64_t getNaturalReadSize() const override { return 128 << 10; }
  const std::string& getName() const override { return name_; }
  void read(void* out, uint64_t length, uint64_t offset) override {
    if (offset > size_ || length > size_ - offset ||
        std::cmp_not_equal(unwrap(file_->ReadAt(offset, length, out), name_), length))
      throw orc::ParseError("a part of it lies beyond its end");
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  uint64_t size_;
  std::string name_;
};

}  // namespace tablepub
