#include "formats/codecs.h"

#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/error.h"

namespace tablepub {
namespace {

using arrow::Compression;

constexpr std::array<std::pair<std::string_view, Compression::type>, 7> kCodecs = {{
    {"none", Compression::UNCOMPRESSED},
    {"snappy", Compression::SNAPPY},
    {"gzip", Compression::GZIP},
    {"zstd", Compression::ZSTD},
    {"lz4", Compression::LZ4},
    {"brotli", Compression::BROTLI},
    {"bzip2", Compression::BZ2},
}};

const uint8_t* bytes_of(std::string_view text) { return reinterpret_cast<const uint8_t*>(text.data()); }
uint8_t* room_in(Bytes& out, size_t size) { return reinterpret_cast<uint8_t*>(out.room(size)); }

// ISA-L is five times as fast as zlib, for files a tenth larger.
void deflate_as(std::string_view plain, int wrapping, Deflated kind, Bytes& out) {
  thread_local std::vector<uint8_t> tables(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 2;
  stream->level_buf = tables.data();
  stream->level_buf_size = tables.size();
  stream->gzip_flag = wrapping;
  stream->end_of_stream = kind == Deflated::kWhole ? 1 : 0;
  stream->flush = kind == Deflated::kWhole ? NO_FLUSH : FULL_FLUSH;
  stream->next_in = const_cast<uint8_t*>(bytes_of(plain));
  stream->avail_in = plain.size();
  do {
    stream->avail_out = stream->avail_in / 2 + (64 << 10);
    stream->next_out = room_in(out, stream->avail_out);
    if (isal_deflate(stream.get()) != COMP_OK) fail("cannot compress the output.");
    out.end_at(reinterpret_cast<char*>(stream->next_out));
  } while (stream->avail_out == 0 && stream->internal_state.state != ZSTATE_END);
}

class Inflater : public arrow::util::Decompressor {
 public:
  Inflater() { isal_inflate_init(&state_); }

  arrow::Result<DecompressResult> Decompress(int64_t size, const uint8_t* input, int64_t room, uint8_t* out) override {
    state_.next_in = const_cast<uint8_t*>(input);
    state_.avail_in = size;
    state_.next_out = out;
    state_.avail_out = room;
    if (isal_inflate(&state_) != ISAL_DECOMP_OK) return arrow::Status::IOError("it is not valid deflate");
    return DecompressResult{state_.next_in - input, state_.next_out - out, false};
  }
  bool IsFinished() override { return state_.block_state == ISAL_BLOCK_FINISH; }
  arrow::Status Reset() override {
    isal_inflate_reset(&state_);
    return arrow::Status::OK();
  }

 private:
  inflate_state state_{};
};

class XzDecompressor : public arrow::util::Decompressor {
 public:
  XzDecompressor() = default;
  XzDecompressor(const XzDecompressor&) = delete;
  XzDecompressor& operator=(const XzDecompressor&) = delete;
  ~XzDecompressor() override { lzma_end(&stream_); }

  arrow::Result<DecompressResult> Decompress(int64_t size, const uint8_t* input, int64_t room, uint8_t* out) override {
    stream_.next_in = input;
    stream_.avail_in = size;
    stream_.next_out = out;
    stream_.avail_out = room;
    result_ = lzma_code(&stream_, LZMA_RUN);
    if (result_ != LZMA_OK && result_ != LZMA_STREAM_END) return arrow::Status::IOError("it is not valid xz");
    return DecompressResult{stream_.next_in - input, stream_.next_out - out, false};
  }
  bool IsFinished() override { return result_ == LZMA_STREAM_END; }
  arrow::Status Reset() override {
    constexpr uint64_t kMostMemory = 128 << 20;  // Twice what the highest preset needs.
    result_ = lzma_stream_decoder(&stream_, kMostMemory, 0);
    return result_ == LZMA_OK ? arrow::Status::OK() : arrow::Status::OutOfMemory("for xz");
  }

 private:
  lzma_stream stream_ = LZMA_STREAM_INIT;
  lzma_ret result_ = LZMA_OK;
};

}  // namespace

Compression::type arrow_codec(std::string_view name) {
  return std::ranges::find(kCodecs, name, [](const auto& codec) { return codec.first; })->second;
}

std::string codec_name(Compression::type codec) {
  const auto* found = std::ranges::find(kCodecs, codec, [](const auto& known) { return known.second; });
  return found == kCodecs.end() ? "" : std::string(found->first);
}

void deflate(std::string_view plain, Deflated kind, Bytes& out) { deflate_as(plain, IGZIP_DEFLATE, kind, out); }

void compress(std::string_view codec, std::string_view plain, Bytes& out) {
  if (codec == "none") return out.append(plain);
  if (codec == "gzip" || codec == "deflate")
    return deflate_as(plain, codec == "gzip" ? IGZIP_GZIP : IGZIP_DEFLATE, Deflated::kWhole, out);
  if (codec == "xz") {
    const size_t bound = lzma_stream_buffer_bound(plain.size());
    size_t size = 0;
    if (lzma_easy_buffer_encode(2, LZMA_CHECK_CRC32, nullptr, bytes_of(plain), plain.size(), room_in(out, bound), &size,
                                bound) != LZMA_OK)
      fail("cannot compress the output.");
    return out.resize(out.size() + size);
  }
  // Brotli's default level is many times slower than any other codec's.
  const int level = codec == "brotli" ? 4 : codec == "zstd" ? 3 : arrow::util::kUseDefaultCompressionLevel;
  const auto packer = unwrap(arrow::util::Codec::Create(arrow_codec(codec), level));
  if (codec == "bzip2") {
    // Arrow has it only as a stream.
    const auto packed = unwrap(arrow::io::BufferOutputStream::Create());
    const auto stream = unwrap(arrow::io::CompressedOutputStream::Make(packer.get(), packed));
    check(stream->Write(plain));
    check(stream->Close());
    return out.append(std::string_view(*unwrap(packed->Finish())));
  }
  const int64_t bound = packer->MaxCompressedLen(std::ssize(plain), bytes_of(plain));
  const int64_t size = unwrap(packer->Compress(std::ssize(plain), bytes_of(plain), bound, room_in(out, bound)));
  out.resize(out.size() + size);
}

std::shared_ptr<arrow::util::Decompressor> make_decompressor(std::string_view codec) {
  if (codec == "deflate") return std::make_shared<Inflater>();
  if (codec != "xz") return unwrap(unwrap(arrow::util::Codec::Create(arrow_codec(codec)))->MakeDecompressor());
  auto xz = std::make_shared<XzDecompressor>();
  check(xz->Reset());
  return xz;
}

uint32_t crc_of(std::string_view bytes) { return crc32_gzip_refl(0, bytes_of(bytes), bytes.size()); }

}  // namespace tablepub
