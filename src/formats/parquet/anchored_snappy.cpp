#include "formats/parquet/anchored_snappy.h"

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>

#include "formats/parquet/hybrid_coding.h"

namespace tablepub {
namespace {

// Sixteen bytes at a time is all that this needs, and every processor has that.
namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::FixedTag<uint8_t, 16> kSixteen;

auto sixteen_at(const char* bytes) { return hn::LoadU(kSixteen, reinterpret_cast<const uint8_t*>(bytes)); }

// The format: github.com/google/snappy/blob/main/format_description.txt
[[gnu::noinline]] char* write_literal(char* out, const char* bytes, size_t size) {
  if (size == 0) return out;
  const int size_bytes = size <= 60 ? 0 : (static_cast<int>(std::bit_width(size - 1)) + 7) / 8;
  store(out, size_bytes == 0 ? (size - 1) << 2 : ((size - 1) << 8) | ((59U + size_bytes) << 2));
  return std::ranges::copy(bytes, bytes + size, out + 1 + size_bytes).out;
}

constexpr int kTableBits = 14;
using Table = std::array<uint16_t, size_t{1} << kTableBits>;  // The low bits of where each hash was last seen.

// For text. Works through a few hundred anchors at a time, in short loops. In one long loop each load would wait for a
// store whose address takes the whole previous round to work out.
class TextCompressor {
 public:
  static constexpr size_t kRound = 256;

  TextCompressor(const char* page, char* out) : page_(page), out_(out) {}

  // At least 16 bytes follow each anchor.
  void add(size_t count) {
    find_distances(count);
    write(find_copies(count));
  }

  char* finish(uint32_t size) { return write_literal(out_, page_ + done_, size - done_); }

  std::array<uint32_t, kRound + 32> anchors;

 private:
  static constexpr int kHashed = 5;

  struct Copy {
    uint32_t start;
    uint16_t distance;
    uint16_t length;
  };

  void find_distances(size_t count) {
    const char* page = page_;
    for (size_t i = 0; i < count; ++i) {
      slots_[i] = (load<uint64_t>(page + anchors[i]) * (uint64_t{0x9E3779B185EBCA87} << (64 - 8 * kHashed))) >>
                  (64 - kTableBits);
    }
    for (size_t i = 0; i < count; ++i) distances_[i] = anchors[i] - std::exchange(table_[slots_[i]], anchors[i]);
    for (size_t i = 0; i < count; ++i) {
      const char* here = page + anchors[i];
      const auto equal = hn::BitsFromMask(kSixteen, hn::Eq(sixteen_at(here), sixteen_at(here - distances_[i])));
      slots_[i] = distances_[i] == 0 ? 0 : __builtin_ctzll(~equal);
    }
  }

  // Each copy is stored, and kept only if it is worth its bytes.
  size_t find_copies(size_t count) {
    size_t kept = 0;
    int64_t covered = done_;
    for (size_t i = 0; i < count; ++i) {
      const int64_t start = std::max<int64_t>(anchors[i], covered);
      const int64_t end = anchors[i] + slots_[i];
      const int64_t worth = (start + 3 - end) >> 63;
      store(&copies_[kept], start | (uint64_t{distances_[i]} << 32) | (static_cast<uint64_t>(end - start) << 48));
      kept -= worth;
      covered = std::max(covered, end & worth);
    }
    return kept;
  }

  void write(size_t count) {
    const char* page = page_;
    char* out = out_;
    uint32_t done = done_;
    for (size_t i = 0; i < count; ++i) {
      const auto [start, distance, length] = copies_[i];
      const uint32_t literal = start - done;
      if (literal > 16) [[unlikely]] {
        out = write_literal(out, page + done, literal);
      } else {
        std::memcpy(out + 1, page + done, 16);
        *out = static_cast<char>(literal * 4 - 4);
        out += literal + ((literal + 15) >> 4);
      }
      // A near, short copy takes two bytes, and any other three.
      const int is_short = ((length - 12) & (distance - 2048)) >> 31;
      const int three = length * 4 - 2 + (distance << 8);
      store(out, three + (((distance >> 8 << 5) - 13) & is_short));
      out += 3 + is_short;
      done = start + length;
    }
    out_ = out;
    done_ = done;
  }

  const char* page_;
  char* out_;
  uint32_t done_ = 0;  // The bytes before this are written.
  Table table_{};
  std::array<uint16_t, kRound + 32> slots_;  // In the table; then the length of each match.
  std::array<uint16_t, kRound + 32> distances_;
  std::array<Copy, kRound + 32> copies_;
};

// Each eight bytes become a copy of their first four to eight, if those have come before, and a literal of the rest.
char* compress_words(std::string_view page, size_t first, char* out) {
  // By the number of equal bytes: what the word's copy and literal take, and their tags.
  struct alignas(8) Shape {
    uint8_t copy_size, copy_tag, literal_size, literal_tag, shift;
  };
  static constexpr auto kShapes = [] {
    std::array<Shape, 9> shapes{};
    for (int equal = 0; equal <= 8; ++equal) {
      const int copied = equal < 4 ? 0 : equal;
      const auto byte = [](int value) { return static_cast<uint8_t>(value); };
      shapes[equal] = {byte(copied > 0 ? 3 : 0), byte(copied * 4 - 2), byte(copied == 8 ? 0 : 9 - copied),
                       byte(28 - copied * 4), byte(copied * 8 % 64)};
    }
    return shapes;
  }();
  Table table{};
  const char* const bytes = page.data();
  const size_t size = page.size();
  size_t at = std::min(size, first);
  out = write_literal(out, bytes, at);
  for (; at + 8 <= size; at += 8) {
    const auto word = load<uint64_t>(bytes + at);
    const uint32_t distance = static_cast<uint16_t>(
        at - std::exchange(table[(static_cast<uint32_t>(word) * 0x9E3779B1) >> (32 - kTableBits)], at));
    const uint64_t differing = (word ^ load<uint64_t>(bytes + at - distance)) | static_cast<uint64_t>(distance == 0);
    const Shape& shape =
        kShapes[__builtin_ctzll(differing | (uint64_t{1} << 63)) / 8 + static_cast<size_t>(differing == 0)];
    const uint32_t near = (distance - 2048) >> 31;
    store(out, shape.copy_tag + (distance << 8) + (((distance >> 8 << 5) - 13) & -near));
    out += shape.copy_size - (near & shape.copy_size);
    *out = static_cast<char>(shape.literal_tag);
    store(out + 1, word >> shape.shift);
    out += shape.literal_size;
  }
  return write_literal(out, bytes + at, size - at);
}

// A bit for each of 64 bytes that is a space, punctuation or a length's zero.
uint64_t gaps_in(const char* block) {
  uint64_t gaps = 0;
#pragma GCC unroll 4
  for (int i = 0; i < 64; i += 16)
    gaps |= hn::BitsFromMask(kSixteen, hn::Lt(sixteen_at(block + i), hn::Set(kSixteen, '0'))) << i;
  return gaps;
}

char* compress_text(std::string_view page, char* out) {
  TextCompressor compressor(page.data(), out);
  for (uint32_t block = 0; block + 64 + 16 <= page.size();) {
    uint32_t* end = compressor.anchors.data();
    for (const uint32_t* full = end + TextCompressor::kRound - 32; end < full && block + 64 + 16 <= page.size();
         block += 64) {
      // The last gap before each word. Whole groups are written, needed or not, so that the loop is easy to predict.
      const uint64_t gaps = gaps_in(page.data() + block);
      for (uint64_t anchors = gaps & ~(gaps >> 1); anchors != 0;) {
#pragma GCC unroll 12
        for (int i = 0; i < 12; ++i) {
          *end = block + __builtin_ctzll(anchors | (uint64_t{1} << 63));
          end += anchors != 0 ? 1 : 0;
          anchors &= anchors - 1;
        }
      }
    }
    compressor.add(end - compressor.anchors.data());
  }
  return compressor.finish(page.size());
}

}  // namespace

void anchored_snappy(std::string_view page, std::optional<size_t> first_anchor, Bytes& out) {
  hybrid::append_varint(out, page.size());
  char* to = out.room(page.size() + page.size() / 6 + 32);
  out.end_at(first_anchor ? compress_words(page, *first_anchor, to) : compress_text(page, to));
}

}  // namespace tablepub
