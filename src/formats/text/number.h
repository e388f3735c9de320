#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tablepub {

using Int128 = __int128;

// A number exactly as written: digits x 10^exponent, without trailing zeros in `digits`.
struct Number {
  enum class Special : uint8_t { kNone, kNan, kInfinity };

  Int128 digits = 0;  // Meaningless if `count` is over 38.
  int count = 0;
  int exponent = 0;
  Special special = Special::kNone;
  bool negative = false;
  bool fraction = false;  // Written with a decimal mark or a telling exponent.
  bool grouped = false;
  bool code = false;       // Could as well be a code: 12E3, 555 123 456, 192.168.100.200.
  bool decorated = false;  // Holds more than its value: 00501, +49, $12.

  int whole_digits() const { return count == 0 ? 0 : std::max(0, count + exponent); }
  int scale() const { return std::max(0, -exponent); }
  bool same_value(const Number& other) const {
    return digits == other.digits && exponent == other.exponent && special == other.special;
  }

  // The value times 10^shift, if that is whole and has at most `max_digits` digits.
  std::optional<Int128> scaled(int shift, int max_digits) const;
  // The float whose shortest spelling is this number, if there is one.
  template <class Float>
  std::optional<Float> exactly() const;
};

// Reads trimmed text in which `mark` is the decimal mark and the other of . and , may group thousands.
std::optional<Number> read_number(std::string_view text, char mark);

// The text's readings with either mark.
struct NumberReadings {
  explicit NumberReadings(std::string_view text);

  bool differ() const { return point && comma && !point->same_value(*comma); }

  std::optional<Number> point;
  std::optional<Number> comma;
};

}  // namespace tablepub
