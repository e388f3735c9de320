#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/bytes.h"

namespace tablepub {

// Converts text between two encodings that iconv knows.
class Transcoder {
 public:
  enum class Stop : uint8_t { kDone, kIncomplete, kInvalid };

  // An unknown encoding is wrong usage of `option`.
  Transcoder(const std::string& from, const std::string& to, std::string_view option);

  // Appends to `out`, and removes from `text` what it has converted.
  Stop convert(std::string_view& text, Bytes& out);

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

// The name as iconv spells it: "utf8" gives "UTF-8", and "latin-1" "ISO-8859-1".
std::string encoding_name(std::string_view given);

inline constexpr const char* kInvalidBytes =
    "these bytes are not valid in the file's encoding. Name the right one with --encoding, such as --encoding "
    "windows-1252.";

// The offset of the first byte that is not UTF-8, or the size.
size_t valid_utf8_prefix(std::string_view text);

}  // namespace tablepub
