#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "core/bytes.h"
#include "formats/text/cell.h"
#include "formats/text/digits.h"
#include "formats/text/inference.h"
#include "formats/text/moment.h"
#include "formats/text/number.h"
#include "formats/text/short_numbers.h"

// The usual spellings of values, read a word at a time. Whatever these turn down goes to ValueReader.
namespace tablepub::fast {

struct Never {
  template <class T>
  bool operator()(const Cell& /*cell*/, T& /*value*/) const {
    return false;
  }
};

struct Boolean {
  bool operator()(const Cell& cell, uint8_t& value) const {
    const uint64_t word = (load<uint64_t>(cell.data) | (digits::kOnes * 0x20)) << ((64 - 8 * cell.size) & 63);
    const bool yes = word == 0x65757274'00000000;  // "true", and below "false"
    value = yes ? 1 : 0;
    return cell.size <= 5 && (yes || word == 0x65736C61'66000000);
  }
};

struct Integer {
  static uint64_t read_short(std::span<const Cell> cells, int64_t* values) {
    return read_short_integers(cells, values);
  }

  bool operator()(const Cell& cell, int64_t& value) const {
    const bool negative = cell.data[0] == '-';
    const char* text = cell.data + (negative ? 1 : 0);
    const size_t size = cell.size - (negative ? 1 : 0);
    uint64_t magnitude = 0;
    if (size - 1 >= 19 || !digits::parse(text, size, magnitude)) return false;
    value = static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
    return (text[0] != '0' || size == 1) && magnitude <= INT64_MAX;
  }
};

template <class T>
struct Narrow {
  bool operator()(const Cell& cell, T& value) const {
    int64_t wide = 0;
    const bool read = Integer()(cell, wide);
    value = static_cast<T>(wide);
    return read && std::in_range<T>(wide);
  }
};

// A number of the form -DDD.DDD with at most 19 digits.
struct PlainFraction {
  static constexpr size_t kMost = 19;

  uint64_t digits_value = 0;
  size_t places = 0;
  bool negative = false;

  bool read(const Cell& cell, int mark) {
    using namespace digits;
    const auto sign = static_cast<size_t>(cell.data[0] == '-');
    negative = sign != 0;
    const char* text = cell.data + sign;
    const size_t size = cell.size - sign;
    const uint64_t word = load<uint64_t>(text) ^ kZeros;
    size_t whole = std::countr_zero(non_digits(word)) / 8;
    if (size <= 8 && whole + 1 < size) {
      // Close the gap that the mark leaves, and read all digits at once.
      const uint64_t before = (uint64_t{1} << (8 * whole)) - 1;
      const uint64_t closed = ((word & before) | ((word >> 8) & ~before)) << (72 - 8 * size);
      digits_value = value_of(closed);
      places = size - whole - 1;
      return text[whole] == mark && non_digits(closed) == 0 && whole != 0 && ((word & 0xFF) != 0 || whole == 1);
    }
    if (whole == 8) whole += std::countr_zero(non_digits(word_of(text + 8, 8))) / 8;
    whole = std::min(whole, size);
    if (whole == 0 || whole > kMost || (text[0] == '0' && whole > 1) || !parse(text, whole, digits_value)) return false;
    if (whole == size) return true;
    places = size - whole - 1;
    uint64_t fraction = 0;
    const size_t count = text[0] == '0' ? places : size - 1;
    if (text[whole] != mark || places == 0 || count > kMost || !parse(text + whole + 1, places, fraction)) return false;
    digits_value = digits_value * kPowers[places] + fraction;
    return true;
  }
};

// `mark` is no character at all while the column's mark is in doubt.
struct Double {
  int mark;

  uint64_t read_short(std::span<const Cell> cells, double* values) const {
    return read_short_doubles(cells, mark, values);
  }

  // Up to 15 digits always survive a double, and one division of two exact numbers rounds correctly.
  bool operator()(const Cell& cell, double& value) const {
    PlainFraction number;
    if (!number.read(cell, mark) || number.digits_value >= digits::kPowers[17]) return false;
    auto bits = std::bit_cast<uint64_t>(static_cast<double>(static_cast<int64_t>(number.digits_value)) /
                                        static_cast<double>(digits::kPowers[number.places]));
    if (number.digits_value >= digits::kPowers[15] && !round_if_shortest(number, bits)) return false;
    value = std::bit_cast<double>(bits | (static_cast<uint64_t>(number.negative) << 63));
    return true;
  }

  // Corrects `bits`, which are off by one at most, and tells whether the number is that double's shortest spelling.
  // Distances are counted in a unit that makes both the last digit and the double's last bit whole numbers.
  static bool round_if_shortest(const PlainFraction& number, uint64_t& bits) {
    constexpr uint64_t kTop = uint64_t{1} << 52;
    const uint64_t fraction = bits & (kTop - 1);
    const uint64_t shift = 1075 - (bits >> 52) - number.places;
    // Near a power of two the steps between doubles are uneven.
    if (shift > 55 || fraction - 2 > kTop - 5) return false;
    const uint64_t fives = digits::kPowers[number.places] >> number.places;
    const auto bit = static_cast<int64_t>(fives);
    const int64_t digit = int64_t{1} << shift;
    // Both terms overflow, but their difference is small.
    auto error = static_cast<int64_t>((number.digits_value << shift) - (kTop | fraction) * fives);
    const int64_t step = static_cast<int64_t>(2 * error > bit) - static_cast<int64_t>(2 * error < -bit);
    bits += step;
    error -= step * bit;
    const int64_t rounded_down = error - static_cast<int64_t>(number.digits_value % 10) * digit;
    return 2 * std::abs(error) < std::min(bit, digit) && 2 * rounded_down < -bit &&
           2 * (rounded_down + 10 * digit) > bit;
  }
};

struct Decimal {
  int mark;
  int precision;
  int scale;

  bool operator()(const Cell& cell, Int128& value) const {
    PlainFraction number;
    if (!number.read(cell, mark)) return false;
    const auto shift = static_cast<size_t>(scale - static_cast<int>(number.places));
    if (shift > 18) return false;
    const size_t room = precision - shift;
    value = Int128{number.digits_value} * digits::kPowers[shift] * (number.negative ? -1 : 1);
    return room > 19 || number.digits_value < digits::kPowers[room];
  }
};

// Pairs of digits in a word: byte i becomes the two-digit number that starts at character i.
// `shape` is the text with zeros for digits, and `fixed` masks its other characters.
inline bool read_pairs(const char* text, uint64_t shape, uint64_t fixed, uint64_t& pairs) {
  const uint64_t word = load<uint64_t>(text) ^ shape;
  pairs = word * 10 + (word >> 8);
  return ((word & fixed) | digits::non_digits(word)) == 0;
}

inline unsigned pair_at(uint64_t pairs, int index) { return (pairs >> (8 * index)) & 0xFF; }

// YYYY-MM-DD at the start of the text.
[[gnu::always_inline]] inline bool iso_day(const char* text, int32_t& days) {
  uint64_t head = 0;
  uint64_t tail = 0;
  if (!read_pairs(text, 0x2D30302D30303030, 0xFF0000FF00000000, head) ||
      !read_pairs(text + 2, 0x30302D30302D3030, 0x0000FF0000FF0000, tail)) {
    return false;
  }
  const auto day = days_from_civil(pair_at(head, 0) * 100 + pair_at(head, 2), pair_at(tail, 3), pair_at(tail, 6));
  days = day.value_or(0);
  return day.has_value();
}

// Also DD.MM.YYYY, DD/MM/YYYY or MM/DD/YYYY, once the column's order is known.
[[gnu::always_inline]] inline bool any_day(const char* text, DayOrder order, int32_t& days) {
  if (iso_day(text, days)) [[likely]]
    return true;
  const char mark = text[2];
  if (order == DayOrder::kUnknown || text[5] != mark || (mark != '/' && (mark != '.' || order != DayOrder::kDayFirst)))
    return false;
  const int day = order == DayOrder::kDayFirst ? 0 : 3;
  const std::array<char, 10> iso = {text[6],       text[7],       text[8], text[9],   '-',
                                    text[3 - day], text[4 - day], '-',     text[day], text[day + 1]};
  return iso_day(iso.data(), days);
}

struct Date {
  DayOrder order;

  bool operator()(const Cell& cell, int32_t& days) const { return cell.size == 10 && any_day(cell.data, order, days); }
};

// In microseconds. A zoned one ends in Z.
struct Timestamp {
  bool zoned;
  DayOrder order;

  bool operator()(const Cell& cell, int64_t& micros) const {
    const char* text = cell.data;
    const size_t size = cell.size - (zoned ? 1 : 0);
    int32_t days = 0;
    uint64_t time = 0;
    if (size < 19 || size > 26 || (zoned && text[size] != 'Z') || (text[10] != 'T' && text[10] != ' ') ||
        !any_day(text, order, days) || !read_pairs(text + 11, 0x30303A30303A3030, 0x0000FF0000FF0000, time)) {
      return false;
    }
    uint64_t fraction = 0;
    if (size > 19 && (size == 20 || text[19] != '.' || !digits::parse(text + 20, size - 20, fraction))) return false;
    const int64_t hour = pair_at(time, 0);
    const int64_t minute = pair_at(time, 3);
    const int64_t second = pair_at(time, 6);
    micros = (days * kSecondsPerDay + hour * 3600 + minute * 60 + second) * 1'000'000 +
             static_cast<int64_t>(fraction * digits::kPowers[26 - size]);
    return hour < 24 && minute < 60 && second < 60;
  }
};

}  // namespace tablepub::fast
