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

}  // namespace tablepub::hybrid
