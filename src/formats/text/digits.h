#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/bytes.h"

// Eight decimal digits at a time in one word, first digit in the lowest byte. Callers provide kSlack.
namespace tablepub::digits {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kOnes = 0x0101010101010101;
inline constexpr uint64_t kZeros = kOnes * '0';

inline constexpr auto kPowers = [] {
  std::array<uint64_t, 20> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// The top bit of each byte that is not a digit, in a word that has been xored with kZeros.
// A byte above 0x89 may also flag the next one, which does no harm to those who look for the first.
inline uint64_t non_digits(uint64_t word) { return ((word + kOnes * 0x76) | word) & (kOnes * 0x80); }

inline uint64_t value_of(uint64_t word) {
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = ((word * (1 + (100 << 16))) >> 16) & 0x0000FFFF0000FFFF;
  return (word * (1 + (uint64_t{10'000} << 32))) >> 32;
}

// The first `count` (1 to 8) characters as digit values, with zeros in front.
inline uint64_t word_of(const char* text, size_t count) { return (load<uint64_t>(text) ^ kZeros) << (64 - 8 * count); }

// Reads 1 to 19 digits.
inline bool parse(const char* text, size_t count, uint64_t& value) {
  const size_t first = ((count - 1) & 7) + 1;
  uint64_t word = word_of(text, first);
  uint64_t wrong = non_digits(word);
  value = value_of(word);
  for (size_t at = first; at < count; at += 8) {
    word = word_of(text + at, 8);
    wrong |= non_digits(word);
    value = value * 100'000'000 + value_of(word);
  }
  return wrong == 0;
}

// The inverse of value_of, for values below 10^8.
[[gnu::always_inline]] inline uint64_t spread(uint64_t value) {
  const uint64_t fours = (value / 10'000) | ((value % 10'000) << 32);
  const uint64_t hundreds = ((fours * 10'486) >> 20) & 0x0000007F0000007F;
  const uint64_t pairs = hundreds | ((fours - hundreds * 100) << 16);
  const uint64_t tens = ((pairs * 103) >> 10) & 0x000F000F000F000F;
  return tens | ((pairs - tens * 10) << 8);
}

// Writes exactly `count` (1 to 8) digits.
inline char* write_padded(char* out, uint64_t value, int count) {
  store(out, (spread(value) | kZeros) >> (64 - 8 * count));
  return out + count;
}

[[gnu::always_inline]] inline char* write_short(char* out, uint64_t value) {
  const uint64_t word = spread(value);
  const int skipped = std::countr_zero(word | (uint64_t{1} << 56)) & ~7;
  store(out, (word | kZeros) >> skipped);
  return out + 8 - skipped / 8;
}

[[gnu::always_inline]] inline char* write(char* out, uint64_t value) {
  if (value < kPowers[8]) return write_short(out, value);
  const uint64_t high = value / kPowers[8];
  out = high < kPowers[8] ? write_short(out, high)
                          : write_padded(write_short(out, high / kPowers[8]), high % kPowers[8], 8);
  return write_padded(out, value % kPowers[8], 8);
}

}  // namespace tablepub::digits
