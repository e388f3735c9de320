#pragma once

#include <arrow/io/interfaces.h>

#include <functional>
#include <memory>
#include <string>

namespace tablepub {

// Bytes that can be read again and again. They are opened only while in use, so there can be any number of files.
struct InputFile {
  std::string name;
  int64_t size = 0;
  std::function<std::shared_ptr<arrow::io::RandomAccessFile>()> open;
};

}  // namespace tablepub
