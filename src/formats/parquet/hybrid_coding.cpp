#include "formats/parquet/hybrid_coding.h"

#include <algorithm>

namespace tablepub::hybrid {
namespace {

void append_packed(Bytes& out, std::span<const uint16_t> values, int width) {
  if (values.empty()) return;
  const size_t groups = (values.size() + 7) / 8;
  append_varint(out, (groups << 1) | 1);
  char* to = out.room(groups * width);
  const auto four = [width](const uint16_t* v) {
    return v[0] | (uint64_t{v[1]} << width) | (uint64_t{v[2]} << 2 * width) | (uint64_t{v[3]} << 3 * width);
  };
  for (const uint16_t* group = values.data(); group < values.data() + values.size(); group += 8, to += width) {
    store(to, four(group) | (static_cast<unsigned __int128>(four(group + 4)) << 4 * width));
  }
  out.end_at(to);
}

}  // namespace

void append_varint(Bytes& out, uint64_t value) {
  char* to = out.room(10);
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  out.end_at(to);
}

void append_run(Bytes& out, uint16_t value, size_t count, int bit_width) {
  append_varint(out, count << 1);
  out.append({reinterpret_cast<const char*>(&value), static_cast<size_t>(bit_width + 7) / 8});
}

void append_values(Bytes& out, std::span<const uint16_t> values, int bit_width) {
  // Runs are looked for only where a packed group could end.
  constexpr size_t kShortestRun = 16;
  size_t done = 0;
  for (size_t at = 0; at + kShortestRun <= values.size();) {
    const uint16_t value = values[at];
    const uint64_t four = value * uint64_t{0x0001000100010001};
    if (load<uint64_t>(&values[at]) != four || std::memcmp(&values[at], &values[at + 4], (kShortestRun - 4) * 2) != 0) {
      at += 8;
      continue;
    }
    const size_t end =
        std::find_if(values.begin() + at, values.end(), [&](uint16_t v) { return v != value; }) - values.begin();
    append_packed(out, values.subspan(done, at - done), bit_width);
    append_run(out, value, end - at, bit_width);
    done = at = end;
  }
  append_packed(out, values.subspan(done), bit_width);
}

bool Reader::next_run() {
  uint64_t header = 0;
  for (int shift = 0, more = 1; more != 0; shift += 7, rest_.remove_prefix(1)) {
    if (rest_.empty() || shift > 28) return false;
    header |= static_cast<uint64_t>(rest_[0] & 0x7F) << shift;
    more = rest_[0] & 0x80;
  }
  const bool packed = (header & 1) != 0;
  // Writers may leave out the padding of the last group.
  const size_t size = std::min(rest_.size(), packed ? (header >> 1) * width_ : (width_ + 7) / 8);
  left_ = !packed ? header >> 1 : width_ == 0 ? (header >> 1) * 8 : size * 8 / width_;
  packed_ = packed ? rest_.data() : nullptr;
  bit_ = 0;
  if (!packed) repeated_ = load<uint64_t>(rest_.data()) & ((uint64_t{1} << 8 * size) - 1);
  rest_.remove_prefix(size);
  return packed || size * 8 >= width_;
}

bool Reader::skip_run(uint32_t value, size_t count) {
  if ((left_ == 0 && !next_run()) || packed_ != nullptr || repeated_ != value || left_ < count) return false;
  left_ -= count;
  return true;
}

bool Reader::read(std::span<uint32_t> values) {
  const size_t width = width_;
  const uint64_t mask = (uint64_t{1} << width) - 1;
  while (!values.empty()) {
    if (left_ == 0 && !next_run()) return false;
    const auto some = values.first(std::min(left_, values.size()));
    if (const char* packed = packed_; packed == nullptr) {
      std::ranges::fill(some, repeated_);
    } else {
      size_t bit = bit_;
      for (uint32_t& value : some) {
        value = (load<uint64_t>(packed + bit / 8) >> bit % 8) & mask;
        bit += width;
      }
      bit_ = bit;
    }
    left_ -= some.size();
    values = values.subspan(some.size());
  }
  return true;
}

}  // namespace tablepub::hybrid
