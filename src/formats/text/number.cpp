#include "formats/text/number.h"

#include <fast_float/fast_float.h>
#include <fmt/compile.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/text.h"
#include "core/types.h"

namespace tablepub {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr size_t kLongestNumber = 1000;

class NumberScanner {
 public:
  NumberScanner(std::string_view text, char mark) : rest_(text), mark_(mark) {}

  std::optional<Number> scan() {
    const bool plus = prefix();
    if (!rest_.empty() && is_letter(rest_[0])) return special();
    const bool leading_zero = rest_.size() > 1 && rest_[0] == '0' && is_digit(rest_[1]);
    const size_t whole = take_digits();
    if (whole >= 1 && whole <= 3 && !groups()) return std::nullopt;
    if (eat(std::string_view(&mark_, 1))) {
      const size_t places = take_digits();
      if (places == 0) return std::nullopt;
      number_.exponent -= static_cast<int>(places);
      number_.fraction = true;
      number_.code = false;
    } else if (whole == 0) {
      return std::nullopt;
    }
    if (!rest_.empty() && (!exponent() || !rest_.empty())) return std::nullopt;
    number_.exponent = number_.count == 0 ? 0 : number_.exponent + zeros_;
    number_.decorated |= leading_zero || (plus && !number_.fraction);
    return number_;
  }

 private:
  bool eat(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool eat_minus() { return eat("-") || eat("\xE2\x88\x92"); }

  // Signs, a currency symbol, and accountants' brackets. Returns whether there was a plus.
  bool prefix() {
    if (is_digit(rest_.front()) && is_digit(rest_.back())) return false;
    if (rest_.size() > 2 && rest_.front() == '(' && rest_.back() == ')') {
      rest_ = rest_.substr(1, rest_.size() - 2);
      number_.negative = number_.decorated = true;
    }
    const bool plus = !number_.negative && eat("+");
    number_.negative = number_.negative || (!plus && eat_minus());
    for (const std::string_view symbol : {"$", "€", "£", "¥", "₹"}) {
      if (!eat(symbol)) {
        if (!rest_.ends_with(symbol)) continue;
        rest_.remove_suffix(symbol.size());
      }
      rest_ = trimmed(rest_);
      number_.negative = number_.negative || (!plus && eat_minus());
      number_.decorated = true;
      break;
    }
    return plus;
  }

  std::optional<Number> special() {
    if (equals_ignoring_case(rest_, "nan")) {
      number_.special = Number::Special::kNan;
    } else if (equals_ignoring_case(rest_, "inf") || equals_ignoring_case(rest_, "infinity")) {
      number_.special = Number::Special::kInfinity;
    } else {
      return std::nullopt;
    }
    return number_;
  }

  size_t take_digits() {
    size_t taken = 0;
    for (; taken < rest_.size() && is_digit(rest_[taken]); ++taken) {
      if (rest_[taken] == '0') {
        zeros_ += number_.count > 0 ? 1 : 0;
        continue;
      }
      number_.count += zeros_ + 1;
      if (number_.count <= kMaxDecimalDigits) {
        number_.digits = number_.digits * kPowersOfTen[zeros_ + 1] + (rest_[taken] - '0');
      }
      zeros_ = 0;
    }
    rest_.remove_prefix(taken);
    return taken;
  }

  // Groups of three digits after the first group.
  bool groups() {
    if (rest_.size() < 4 || rest_[0] == mark_ || number_.count == 0) return true;
    for (const std::string_view separator : {".", ",", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "’"}) {
      int found = 0;
      for (; eat(separator); ++found) {
        if (take_digits() != 3) return false;
      }
      if (found > 0) {
        number_.grouped = true;
        number_.code = separator == " " || (separator == "." && found == 3);
        break;
      }
    }
    return true;
  }

  bool exponent() {
    if (!eat("e") && !eat("E")) return false;
    const bool minus = eat("-");
    const bool has_sign = minus || eat("+");
    const auto power = to_number<uint16_t>(rest_);
    if (!power) return false;
    rest_ = {};
    number_.exponent += minus ? -*power : *power;
    number_.fraction |= has_sign;
    number_.code = !number_.fraction;
    return true;
  }

  std::string_view rest_;
  char mark_;
  Number number_;
  int zeros_ = 0;  // Read, but not yet in the digits.
};

}  // namespace

std::optional<Int128> Number::scaled(int shift, int max_digits) const {
  if (special != Special::kNone) return std::nullopt;
  if (count == 0) return 0;
  const int zeros = exponent + shift;
  if (zeros < 0 || count + zeros > max_digits) return std::nullopt;
  const Int128 value = digits * kPowersOfTen[zeros];
  return negative ? -value : value;
}

template <class Float>
std::optional<Float> Number::exactly() const {
  using Limits = std::numeric_limits<Float>;
  const Float sign = negative ? -1 : 1;
  if (special == Special::kNan) return Limits::quiet_NaN();
  if (special == Special::kInfinity) return sign * Limits::infinity();
  if (count == 0) return sign * 0;
  if (count > Limits::max_digits10) return std::nullopt;

  std::array<char, 48> text{};
  char* digits_end = fmt::format_to(text.data(), FMT_COMPILE("{}"), static_cast<uint64_t>(digits));
  Float value = 0;
  fast_float::from_chars(text.data(), fmt::format_to(digits_end, FMT_COMPILE("e{}"), exponent), value);
  if (value == 0 || std::isinf(value)) return std::nullopt;
  if (count <= Limits::digits10 && std::isnormal(value)) return sign * value;

  // Compare with the shortest spelling, which is D.DDDe+X or, with one digit, De+X.
  std::array<char, 48> shortest{};
  char* end = std::to_chars(shortest.begin(), shortest.end(), value, std::chars_format::scientific).ptr;
  const std::string_view mantissa(shortest.data(), std::ranges::find(shortest.data(), end, 'e'));
  const std::string_view tail(text.data() + 1, digits_end);
  const bool same = mantissa[0] == text[0] && mantissa.substr(std::min<size_t>(2, mantissa.size())) == tail;
  return same ? std::optional(sign * value) : std::nullopt;
}

template std::optional<float> Number::exactly() const;
template std::optional<double> Number::exactly() const;

std::optional<Number> read_number(std::string_view text, char mark) {
  if (text.empty() || text.size() > kLongestNumber) return std::nullopt;
  // Most text is turned away here.
  const char first = ascii_lower(text[0]);
  if (is_letter(first) && (text.size() > 8 || (first != 'n' && first != 'i'))) return std::nullopt;
  return NumberScanner(text, mark).scan();
}

NumberReadings::NumberReadings(std::string_view text) : point(read_number(text, '.')) {
  if (text.empty() || is_letter(text[0]) || text.find_first_of(".,") == std::string_view::npos) {
    comma = point;
  } else {
    comma = read_number(text, ',');
  }
}

}  // namespace tablepub
