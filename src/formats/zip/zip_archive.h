#pragma once

#include <string>
#include <vector>

#include "core/input_file.h"

namespace tablepub {

inline constexpr std::string_view kZipMagic = "PK\x03\x04";

struct ZipMember {
  std::string path;
  InputFile file;  // Named ARCHIVE/PATH. Reading backwards in it means reading from its start again.
};

// The files in an archive, in its order. Their checksums are checked as they are read to the end.
std::vector<ZipMember> list_zip(const InputFile& archive);

}  // namespace tablepub
