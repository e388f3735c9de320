#pragma once

#include <hwy/highway.h>
#include <parquet/statistics.h>

#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "core/bytes.h"
#include "core/rows.h"

// For each of Parquet's physical types: how to visit a column's values, lay them out as PLAIN, and bound them.
namespace tablepub {

template <class T>
struct FixedValues {
  using Value = T;
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

  // Values are compared by their bits, which keeps -0.0 apart from 0.0.
  struct Key {
    explicit Key(T value = 0) : bits(std::bit_cast<Bits>(value)) {}
    uint64_t hash() const { return (bits ^ (uint64_t{bits} >> 32)) * 0x9E3779B97F4A7C15; }
    bool equals(const Key& other, T /*value*/, const char* /*other_plain*/) const { return bits == other.bits; }
    Bits bits;
  };

  struct Bounds {
    void add(T value) {
      low = std::min(low, value);
      high = std::max(high, value);
      if constexpr (std::is_floating_point_v<T>) has_nan |= std::isnan(value);
    }
    // For floats, which the compiler will not compare several at a time.
    void add_all(std::span<const T> all) {
      namespace hn = hwy::HWY_NAMESPACE;
      const hn::FixedTag<T, 16 / sizeof(T)> tag;
      auto lows = hn::Set(tag, low);
      auto highs = hn::Set(tag, high);
      auto nans = hn::MaskFalse(tag);
      for (; all.size() >= 2 * hn::Lanes(tag); all = all.subspan(2 * hn::Lanes(tag))) {
        const auto a = hn::LoadU(tag, all.data());
        const auto b = hn::LoadU(tag, all.data() + hn::Lanes(tag));
        lows = hn::Min(lows, hn::Min(a, b));
        highs = hn::Max(highs, hn::Max(a, b));
        nans = hn::Or(nans, hn::IsEitherNaN(a, b));
      }
      low = hn::ReduceMin(tag, lows);
      high = hn::ReduceMax(tag, highs);
      has_nan |= !hn::AllFalse(tag, nans);
      for (const T value : all) add(value);
    }
    void write(parquet::EncodedStatistics& statistics) {
      // Readers disagree on how NaN orders, and the format wants zeros widened.
      if (has_nan) return;
      if (low == 0) low = -T{0};
      if (high == 0) high = T{0};
      statistics.set_min({reinterpret_cast<const char*>(&low), sizeof(T)});
      statistics.set_max({reinterpret_cast<const char*>(&high), sizeof(T)});
      statistics.set_is_signed(true);
    }
    T low = std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
    T high = std::numeric_limits<T>::has_infinity ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::min();
    bool has_nan = false;
  };

  FixedValues(const arrow::ArrayData& data, Bytes& /*scratch*/) : values(data.GetValues<T>(1)) {}

  T operator[](int64_t row) const { return values[row]; }
  size_t plain_size(int64_t first, int64_t end) const { return (end - first) * sizeof(T); }
  static size_t plain_size(T /*value*/) { return sizeof(T); }
  static char* write_plain(char* out, T value) {
    store(out, value);
    return out + sizeof(T);
  }

  const T* values;
};

struct StringValues {
  using Value = std::string_view;

  // Up to eight bytes of the text from `at`, with zeros after its end.
  static uint64_t word_at(std::string_view text, size_t at) {
    static constexpr auto kMasks = [] {
      std::array<uint64_t, 25> masks{};
      for (size_t i = 9; i < masks.size(); ++i) masks[i] = i >= 16 ? ~uint64_t{0} : (uint64_t{1} << 8 * (i - 8)) - 1;
      return masks;
    }();
    return load<uint64_t>(text.data() + at) & kMasks[std::min<size_t>(text.size(), 16) + 8 - at];
  }

  struct Key {
    Key() = default;
    explicit Key(std::string_view text) : first(word_at(text, 0)), second(word_at(text, 8)), size(text.size()) {
      // Of longer text, the rest is folded in for the hash's sake; equals compares it byte by byte.
      for (size_t end = text.size(); end > 16; end -= 8)
        second = (second ^ load<uint64_t>(text.data() + end - 8)) * 0xD6E8FEB86659FD93;
    }
    uint64_t hash() const {
      const auto wide =
          static_cast<unsigned __int128>(first ^ 0xA0761D6478BD642F) * (second ^ size ^ 0xE7037ED1A0B428DB);
      return (static_cast<uint64_t>(wide) ^ static_cast<uint64_t>(wide >> 64)) * 0x9E3779B97F4A7C15;
    }
    bool equals(const Key& other, std::string_view text, const char* other_plain) const {
      return ((first ^ other.first) | (second ^ other.second) | (size ^ other.size)) == 0 &&
             (size <= 16 || std::memcmp(text.data() + 8, other_plain + 12, size - 8) == 0);
    }
    uint64_t first = 0;
    uint64_t second = 0;
    size_t size = 0;
  };

  struct Bounds {
    void add(std::string_view text) {
      const uint64_t prefix = std::byteswap(word_at(text, 0));
      if (prefix <= low_prefix || prefix >= high_prefix) [[unlikely]]
        widen(text, prefix);
    }
    [[gnu::noinline]] void widen(std::string_view text, uint64_t prefix) {
      if (!any || text < low) std::tie(low, low_prefix) = std::pair(text, prefix);
      if (!any || text > high) std::tie(high, high_prefix) = std::pair(text, prefix);
      any = true;
    }
    void write(parquet::EncodedStatistics& statistics) const { statistics.set_min(low).set_max(high); }
    uint64_t low_prefix = ~uint64_t{0};
    uint64_t high_prefix = 0;
    bool any = false;
    std::string low;
    std::string high;
  };

  // Text without slack is copied to `scratch`, which has it.
  StringValues(const arrow::ArrayData& data, Bytes& scratch)
      : offsets(data.GetValues<int32_t>(1)), bytes(data.GetValues<char>(2, 0)) {
    if (data.buffers[2] && std::cmp_greater_equal(data.buffers[2]->capacity(), offsets[data.length] + kSlack)) return;
    start = offsets[0];
    scratch.clear();
    scratch.append({bytes + start, bytes + offsets[data.length]});
    bytes = scratch.data();
  }

  std::string_view operator[](int64_t row) const {
    return {bytes + (offsets[row] - start), static_cast<size_t>(offsets[row + 1] - offsets[row])};
  }
  size_t plain_size(int64_t first, int64_t end) const { return (end - first) * 4 + offsets[end] - offsets[first]; }
  static size_t plain_size(std::string_view text) { return 4 + text.size(); }
  static char* write_plain(char* out, std::string_view text) {
    store(out, static_cast<uint32_t>(text.size()));
    copy_loosely(out + 4, text.data(), text.size());
    return out + 4 + text.size();
  }

  const int32_t* offsets;
  const char* bytes;
  int32_t start = 0;
};

// Calls visit(row) for each row from `first` to `end` that is not NULL.
template <class Visit>
[[gnu::always_inline]] inline void for_each_value(const arrow::ArrayData& data, int64_t first, int64_t end,
                                                  const Visit& visit) {
  if (!data.MayHaveNulls()) {
    for (int64_t row = first; row < end; ++row) visit(row);
    return;
  }
  // Walking the set bits of a word costs one misprediction a word, not one a NULL.
  const uint8_t* bitmap = data.buffers[0]->data();
  for (int64_t row = first; row < end; row += 56) {
    const int64_t bit = data.offset + row;
    const int64_t count = std::min<int64_t>(56, end - row);
    uint64_t word = 0;
    std::memcpy(&word, bitmap + bit / 8, (bit % 8 + count + 7) / 8);
    for (word = (word >> bit % 8) & ((uint64_t{1} << count) - 1); word != 0; word &= word - 1)
      visit(row + std::countr_zero(word));
  }
}

}  // namespace tablepub
