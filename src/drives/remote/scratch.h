#pragma once

#include <fcntl.h>

#include <atomic>
#include <mutex>

#include "core/error.h"
#include "drives/local/file.h"

namespace tablepub {

// Bytes on their way to or from a server wait in a temporary file, so that they take none of the job's memory.
// Any thread may call it.
class Scratch {
 public:
  struct Extent {
    int64_t offset = 0;
    int64_t size = 0;
  };

  explicit Scratch(std::string folder) : folder_(std::move(folder)) {}

  Extent put(std::string_view bytes) {
    std::call_once(opened_, [&] { file_ = File::temporary(folder_); });
    const Extent extent{end_.fetch_add(in_pages(std::ssize(bytes))), std::ssize(bytes)};
    file_.write_at(extent.offset, bytes);
    return extent;
  }

  // As much of the extent, from `skipped` on, as `out` holds.
  size_t read(const Extent& extent, int64_t skipped, std::span<char> out) const {
    out = out.first(std::min<size_t>(out.size(), extent.size - skipped));
    if (file_.read_at(extent.offset + skipped, out) != out.size()) fail("a temporary file in {} is cut off.", folder_);
    return out.size();
  }

  // Where a file system cannot do this, the room is only freed at the job's end.
  void free(const Extent& extent) const {
    ::fallocate(file_.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.offset, in_pages(extent.size));
  }

 private:
  static int64_t in_pages(int64_t size) { return (size + 4095) & ~int64_t{4095}; }

  std::string folder_;
  std::once_flag opened_;
  File file_;
  std::atomic<int64_t> end_ = 0;
};

}  // namespace tablepub
