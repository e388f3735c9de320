#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tablepub {

// Some deflated bytes of one file.
struct ZipPart {
  uint32_t crc = 0;
  uint64_t size = 0;
  uint64_t packed = 0;

  void add(const ZipPart& next);
};

// The bytes of an archive whose last file is deflated in parts, by several threads. Zip libraries cannot do that.
// The same files always give the same bytes.
class ZipLayout {
 public:
  static constexpr uint64_t kMaxBytes = UINT32_MAX - (1 << 20);

  void add_small(const std::string& path, std::string_view content);
  void start_last(const std::string& path);

  // What comes before the last file's parts.
  const std::string& head() const { return head_; }
  // What comes after them: the short text that ends the file, and the directory.
  std::string tail(ZipPart parts, std::string_view ending, std::string_view comment) const;

 private:
  std::string head_;
  std::string directory_;
  uint16_t files_ = 0;
  std::string last_path_;
  size_t last_offset_ = 0;
};

}  // namespace tablepub
