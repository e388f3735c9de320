#pragma once

#include <arrow/util/compression.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/bytes.h"

// Codecs go by the names that --compression takes.
namespace tablepub {

arrow::Compression::type arrow_codec(std::string_view name);
// Empty if --compression does not know it.
std::string codec_name(arrow::Compression::type codec);

enum class Deflated : uint8_t {
  kWhole,
  kPart,  // Other parts can follow it in one stream.
};

// These append to `out`. Beside the usual names they know "deflate", which is gzip without its wrapping.
void compress(std::string_view codec, std::string_view plain, Bytes& out);
void deflate(std::string_view plain, Deflated kind, Bytes& out);

// For deflate, zstd, bzip2 and xz.
std::shared_ptr<arrow::util::Decompressor> make_decompressor(std::string_view codec);

// As gzip and zip have it.
uint32_t crc_of(std::string_view bytes);

}  // namespace tablepub
