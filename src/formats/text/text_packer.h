#pragma once

#include <memory>
#include <string>

#include "core/bytes.h"
#include "core/input_file.h"

namespace tablepub {

// The text as a gzip member, zstd frame or bzip2 stream of its own, so that a file's pieces compress in parallel.
std::shared_ptr<arrow::Buffer> pack_text(Bytes text, const std::string& compression);
std::string pack_text(std::string_view text, const std::string& compression);

// Whether the file's text is empty or ends in a line end.
bool ends_its_line(const InputFile& file, const std::string& encoding);

// The last bytes of a plain UTF-8 file, whose end is to be cut off and written again. Fails for any other file.
std::string end_of_plain_file(const InputFile& file);

}  // namespace tablepub
