#include "formats/avro/avro_input.h"

#include <snappy.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/text.h"
#include "formats/codecs.h"
#include "formats/limits.h"

namespace tablepub::avro {
namespace {

constexpr size_t kStep = 128 << 10;
constexpr std::array<std::string_view, 6> kCodecs = {"none", "gzip", "snappy", "zstd", "bzip2", "xz"};

}  // namespace

std::string_view header_name(std::string_view codec) {
  return codec == "none" ? "null" : codec == "gzip" ? "deflate" : codec == "zstd" ? "zstandard" : codec;
}

void Input::damaged(const char* why) { throw Damage{why}; }

bool Input::fill(size_t size) {
  const size_t kept = end_ - at_;
  if (kept > 0) std::memmove(window_.data(), at_, kept);
  window_.resize(kept);
  for (size_t before = SIZE_MAX; window_.size() < size && std::exchange(before, window_.size()) != window_.size();)
    append_more(window_);
  at_ = window_.data();
  end_ = at_ + window_.size();
  return window_.size() >= size;
}

void Input::require(size_t size) {
  if (size > kMaxRowBytes) damaged("a value's length is negative or beyond the limit of 100 MB");
  if (!fill(size)) damaged(kEndsEarly);
}

std::string_view Input::some(size_t most) {
  return most == 0 || ended() ? "" : take(std::min<size_t>(most, end_ - at_));
}

void Container::FileInput::append_more(Bytes& out) {
  const int64_t got = unwrap(stream->Read(kStep, out.room(kStep)), name);
  out.resize(out.size() + got);
  position += got;
}

Container::Container(const InputFile& file) : file_size_(file.size) {
  file_.name = file.name;
  file_.stream = file.open();
  if (file_.take(kMagic.size()) != kMagic) damaged("it does not start as Avro does");
  while (const int64_t count = file_.number()) {
    if (count < 0) file_.number();
    for (int64_t left = count; left != 0; left += count < 0 ? 1 : -1) {
      const std::string key(file_.sized());
      const std::string_view value = file_.sized();
      if (key == "avro.schema" || key == "avro.codec") metadata_[key] = value;
    }
  }
  sync_ = file_.take(kSyncSize);
  if (!metadata_.contains("avro.schema")) damaged("it has no schema");
  const std::string& named = metadata_.try_emplace("avro.codec", "null").first->second;
  const auto* codec = std::ranges::find(kCodecs, named, header_name);
  if (codec == kCodecs.end())
    fail("{} is compressed with {}, which is not one of Avro's codecs.", file.name, in_quotes(named));
  codec_ = *codec;
  if (codec_ != "none" && codec_ != "snappy") decompressor_ = make_decompressor(codec_ == "gzip" ? named : codec_);
}

std::optional<int64_t> Container::next_block() {
  if (in_block_) {
    if (!ended()) damaged("a block has more bytes than its rows need");
    // Python's writers leave part of a checksum after deflated data.
    while (packed_left_ > 0) next_packed();
    if (file_.take(kSyncSize) != sync_) damaged("a block does not end in the file's marker");
  }
  in_block_ = !file_.ended();
  if (!in_block_) return std::nullopt;
  const int64_t rows = file_.number();
  packed_left_ = file_.number();
  if (rows < 0 || packed_left_ < 0) damaged("a block's size is negative");
  if (packed_left_ > file_size_) damaged(kEndsEarly);
  if (decompressor_) check(decompressor_->Reset());
  return rows;
}

std::string_view Container::next_packed() {
  const std::string_view packed = file_.some(packed_left_);
  if (packed.empty() && packed_left_ > 0) damaged(kEndsEarly);
  packed_left_ -= std::ssize(packed);
  return packed;
}

// Snappy has no streams, so a block is held whole.
void Container::append_snappy(Bytes& out) {
  constexpr size_t kMostGrowth = 32;
  Bytes block;
  while (packed_left_ > 0) block.append(next_packed());
  size_t size = 0;
  const size_t packed = block.size() - 4;
  if (block.size() < 4 || !snappy::GetUncompressedLength(block.data(), packed, &size) || size / kMostGrowth > packed ||
      !snappy::RawUncompress(block.data(), packed, out.room(size)))
    damaged("a block is not valid Snappy");
  if (crc_of({out.data() + out.size(), size}) != std::byteswap(load<uint32_t>(block.data() + packed)))
    damaged("a block's checksum is wrong");
  out.resize(out.size() + size);
}

void Container::append_more(Bytes& out) {
  if (!decompressor_) {
    if (packed_left_ > 0) codec_ == "snappy" ? append_snappy(out) : out.append(next_packed());
    return;
  }
  for (const size_t before = out.size(); in_block_ && out.size() == before && !decompressor_->IsFinished();) {
    const std::string_view packed = next_packed();
    const auto done = decompressor_->Decompress(std::ssize(packed), reinterpret_cast<const uint8_t*>(packed.data()),
                                                kStep, reinterpret_cast<uint8_t*>(out.room(kStep)));
    if (!done.ok() || (done->bytes_read + done->bytes_written == 0 && !decompressor_->IsFinished()))
      damaged("a block cannot be decompressed");
    file_.put_back(packed.size() - done->bytes_read);
    packed_left_ += std::ssize(packed) - done->bytes_read;
    out.resize(before + done->bytes_written);
  }
}

}  // namespace tablepub::avro
