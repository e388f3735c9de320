#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "core/bytes.h"

namespace tablepub {

// Snappy for one column's pages. Now and then it tries the anchored compressor beside the library's, and uses it
// for as long as it packs nearly as well. Any thread may call it.
class PageCompressor {
 public:
  enum class Content : uint8_t { kText, kEightByteValues, kOther };

  // The values start at `values_at`. The page needs kSlack.
  void compress(std::string_view page, Content content, size_t values_at, Bytes& out);

 private:
  static constexpr int kLibrary = -1;

  static int choose(std::string_view values, Content content);

  std::atomic<int> anchor_ = kLibrary;  // Otherwise the byte of a value at which to look.
  std::atomic<int64_t> bytes_until_trial_ = 0;
};

}  // namespace tablepub
