#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <functional>
#include <memory>
#include <span>
#include <string>

namespace tablepub {

// Bytes that can be read again and again. They are opened only while in use, so there can be any number of files.
struct InputFile {
  std::string name;
  int64_t size = 0;
  std::function<std::shared_ptr<arrow::io::RandomAccessFile>()> open;
  std::function<void()> expect;  // If it helps to know that the file will be read soon.
};

// One of Arrow's files, from a way to read at a position.
class SeekableFile : public arrow::io::RandomAccessFile {
 public:
  explicit SeekableFile(int64_t size) : size_(size) {}

  arrow::Result<int64_t> Read(int64_t size, void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override;
  arrow::Status Seek(int64_t position) override;
  arrow::Result<int64_t> GetSize() override { return size_; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 protected:
  // Fills `out` unless the file ends first.
  virtual arrow::Result<int64_t> read_at(int64_t position, std::span<char> out) = 0;

  int64_t size_;

 private:
  int64_t position_ = 0;
};

}  // namespace tablepub
