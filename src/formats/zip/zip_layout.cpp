#include "formats/zip/zip_layout.h"

#include <zlib.h>

#include "formats/codecs.h"
#include "formats/zip/zip_archive.h"

// The records are those of PKWARE's APPNOTE, section 4.3.
namespace tablepub {
namespace {

constexpr uint16_t kVersion = 20;

template <class T>
std::string bytes_of(uint64_t value) {
  std::string bytes(sizeof(T), '\0');
  store(bytes.data(), static_cast<T>(value));
  return bytes;
}
constexpr auto kTwo = bytes_of<uint16_t>;
constexpr auto kFour = bytes_of<uint32_t>;

std::string sizes_of(const ZipPart& file) { return kFour(file.crc) + kFour(file.packed) + kFour(file.size); }

// What a file's own header and its entry in the directory share.
std::string facts_of(const std::string& path, const ZipPart& file, bool is_last) {
  constexpr uint16_t kSizesFollow = 8;
  constexpr uint16_t kFirstOf1980 = 0x21;
  return kTwo(kVersion) + kTwo(is_last ? kSizesFollow : 0) + kTwo(is_last ? Z_DEFLATED : 0) + kTwo(0) +
         kTwo(kFirstOf1980) + sizes_of(file) + kTwo(path.size()) + kTwo(0);
}

std::string entry_of(const std::string& path, const ZipPart& file, bool is_last, size_t offset) {
  return "PK\x01\x02" + kTwo(kVersion) + facts_of(path, file, is_last) + std::string(10, '\0') + kFour(offset) + path;
}

}  // namespace

void ZipPart::add(const ZipPart& next) {
  crc = crc32_combine(crc, next.crc, static_cast<z_off_t>(next.size));
  size += next.size;
  packed += next.packed;
}

void ZipLayout::add_small(const std::string& path, std::string_view content) {
  const ZipPart file{crc_of(content), content.size(), content.size()};
  directory_ += entry_of(path, file, false, head_.size());
  head_ += std::string(kZipMagic) + facts_of(path, file, false) + path + std::string(content);
  ++files_;
}

void ZipLayout::start_last(const std::string& path) {
  last_path_ = path;
  last_offset_ = head_.size();
  head_ += std::string(kZipMagic) + facts_of(path, {}, true) + path;
  ++files_;
}

std::string ZipLayout::tail(ZipPart parts, std::string_view ending, std::string_view comment) const {
  const std::string final_block = '\x01' + kTwo(ending.size()) + kTwo(~ending.size()) + std::string(ending);
  parts.add({crc_of(ending), ending.size(), final_block.size()});
  const std::string sizes = "PK\x07\x08" + sizes_of(parts);
  const std::string directory = directory_ + entry_of(last_path_, parts, true, last_offset_);
  return final_block + sizes + directory + "PK\x05\x06" + kFour(0) + kTwo(files_) + kTwo(files_) +
         kFour(directory.size()) + kFour(head_.size() + parts.packed + sizes.size()) + kTwo(comment.size()) +
         std::string(comment);
}

}  // namespace tablepub
