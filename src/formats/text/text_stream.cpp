#include "formats/text/text_stream.h"

#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include <array>

#include "core/error.h"
#include "formats/limits.h"
#include "formats/text/gzip_stream.h"

namespace tablepub {
namespace {

using namespace std::string_view_literals;

std::shared_ptr<arrow::io::InputStream> decompressed(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                                                     const std::string& name) {
  const std::string magic = unwrap(file->Read(4), name)->ToString();
  check(file->Seek(0), name);
  if (magic.starts_with("\x1F\x8B")) return open_gzip(file);
  if (magic.starts_with("BZh") && unwrap(file->ReadAt(4, 6), name)->ToString() == "1AY&SY") {
    static const auto kBzip2 = unwrap(arrow::util::Codec::Create(arrow::Compression::BZ2));
    check(file->Seek(0), name);
    return unwrap(arrow::io::CompressedInputStream::Make(kBzip2.get(), file), name);
  }
  check(file->Seek(0), name);
  // pzstd starts with a skippable frame.
  if (magic != "\x28\xB5\x2F\xFD" && magic != "\x50\x2A\x4D\x18") return file;
  static const auto kZstd = unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD));
  return unwrap(arrow::io::CompressedInputStream::Make(kZstd.get(), file), name);
}

}  // namespace

TextStream::TextStream(const InputFile& file, const std::string& encoding)
    : name_(file.name),

      encoding_(encoding_name(encoding)),
      file_(file.open()),
      stream_(decompressed(file_, name_)) {
  take_byte_order_mark();
  if (encoding_ == "UTF-8") {
    decoded_.append(std::exchange(raw_, {}));
  } else {
    transcoder_.emplace(encoding_, "UTF-8", "--encoding");
  }
}

void TextStream::take_byte_order_mark() {
  raw_.resize(4);
  raw_.resize(read_raw(raw_.data(), raw_.size()));
  if (encoding_ == "UTF-8-SIG") encoding_ = "UTF-8";
  // Without a mark iconv would take big-endian, which Windows never writes.
  if (encoding_ == "UTF-16") encoding_ = raw_.starts_with('\0') ? "UTF-16BE" : "UTF-16LE";
  constexpr std::array kMarks = {std::pair("\xEF\xBB\xBF"sv, "UTF-8"), std::pair("\xFF\xFE\0\0"sv, "UTF-32LE"),
                                 std::pair("\0\0\xFE\xFF"sv, "UTF-32BE"), std::pair("\xFF\xFE"sv, "UTF-16LE"),
                                 std::pair("\xFE\xFF"sv, "UTF-16BE")};
  for (const auto& [mark, name] : kMarks) {
    if (raw_.starts_with(mark)) {
      raw_.erase(0, mark.size());
      encoding_ = name;
      return;
    }
  }
}

size_t TextStream::read_raw(char* out, size_t size) {
  const auto got = stream_->Read(static_cast<int64_t>(size), out);
  if (!got.ok() && compressed())
    fail("{}: the compressed data is cut off or damaged ({}).", name_, got.status().message());
  const int64_t count = unwrap(got, name_);
  expanded_ += count;
  if (compressed()) check_expansion(name_, file_position(), expanded_);
  return count;
}

bool TextStream::decode_more() {
  constexpr size_t kStep = 64 << 10;
  const size_t kept = raw_.size();
  raw_.resize(kept + kStep);
  const size_t got = read_raw(raw_.data() + kept, kStep);
  raw_.resize(kept + got);
  if (raw_.empty()) return false;
  decoded_.clear();
  decoded_taken_ = 0;
  std::string_view rest = raw_;
  const auto stop = transcoder_->convert(rest, decoded_);
  if (stop == Transcoder::Stop::kInvalid || (stop == Transcoder::Stop::kIncomplete && got == 0)) {
    decoded_.append("\xFF");
    rest = {};
  }
  raw_ = std::string(rest);
  return true;
}

size_t TextStream::read(char* out, size_t size) {
  size_t filled = 0;
  while (filled < size) {
    if (const size_t ready = std::min(size - filled, decoded_.size() - decoded_taken_); ready > 0) {
      std::memcpy(out + filled, decoded_.data() + decoded_taken_, ready);
      decoded_taken_ += ready;
      filled += ready;
    } else if (!transcoder_) {
      return filled + read_raw(out + filled, size - filled);
    } else if (!decode_more()) {
      break;
    }
  }
  return filled;
}

int64_t TextStream::file_position() const { return unwrap(file_->Tell(), name_); }

}  // namespace tablepub
