#include "formats/xlsx/number_format.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "formats/text/spelling.h"

namespace tablepub::xlsx {
namespace {

// The part of a format that is for positive numbers.
struct Section {
  std::string symbols;  // In lower case, without what is shown as it stands.
  std::string pattern;
  bool elapsed = false;
};

Section first_section(std::string_view code) {
  Section section;
  for (size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char c = code[at];
    if (c == '"' || c == '[') {
      const size_t end = std::min(code.size(), code.find(c == '"' ? '"' : ']', at + 1));
      const std::string_view inner = code.substr(at + 1, end - at - 1);
      if (c == '"') section.pattern += inner;
      section.elapsed |= c == '[' && !inner.empty() && inner.find_first_not_of("hmsHMS") == std::string_view::npos;
      at = end;
    } else if (c == '\\' || c == '_' || c == '*') {
      ++at;
      if (c == '\\') section.pattern += code.substr(at, 1);
    } else {
      section.symbols += ascii_lower(c);
      section.pattern += c == '0' ? '\0' : c;
    }
  }
  section.symbols = replace_all(section.symbols, "general", "#");
  return section;
}

bool is_integer(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && (text[0] != '0' || text.size() == 1) && std::ranges::all_of(text, is_digit);
}

// Up to 15 digits survive a double, so those can stay as they are written.
bool is_short_fraction(std::string_view text) {
  const size_t point = text.find('.');
  return text.size() <= 16 && point < text.size() - 1 && text.back() != '0' && is_integer(text.substr(0, point)) &&
         std::ranges::all_of(text.substr(point + 1), is_digit);
}

}  // namespace

NumberFormat::NumberFormat(std::string_view code) {
  const Section section = first_section(code);
  const auto has = [&](const char* any) { return section.symbols.find_first_of(any) != std::string::npos; };
  if (section.elapsed) {
    kind_ = Kind::kElapsed;
  } else if (has("hs")) {
    kind_ = !has("yd") ? Kind::kTime : section.pattern.ends_with(" UTC") ? Kind::kInstant : Kind::kStamp;
  } else if (has("ymd") && !has("0#")) {
    kind_ = Kind::kDate;
  } else if (section.symbols.find_first_not_of("0 -()+") == std::string::npos &&
             std::ranges::count(section.symbols, '0') > 1) {
    kind_ = Kind::kPadded;
    pattern_ = section.pattern;
  }
}

// ECMA-376 part 1, 18.8.30. Those from 27 on are East Asian and Thai.
NumberFormat NumberFormat::built_in(unsigned id) {
  const auto within = [id](unsigned first, unsigned last) { return id >= first && id <= last; };
  if (id == 46 || id == 79) return NumberFormat("[h]");
  if (id == 22 || id == 77) return NumberFormat("d h");
  if (within(18, 21) || within(32, 33) || within(45, 47) || within(75, 80)) return NumberFormat("h");
  return NumberFormat(within(14, 17) || within(27, 36) || within(50, 58) || within(71, 81) ? "d" : "");
}

bool NumberFormat::spell_moment(double serial, bool from_1904, std::string& out) const {
  constexpr int64_t kSerialOf1904 = 1462;
  if (serial < 0 || serial > kLastSerial + 1) return false;
  const int64_t total = std::llround(serial * kMillisPerDay);
  const int64_t day = total / kMillisPerDay;
  const auto millis = static_cast<uint32_t>(total % kMillisPerDay);
  const bool only_time = kind_ == Kind::kElapsed || (day == 0 && (kind_ == Kind::kTime || !from_1904));
  if (!only_time && (day + (from_1904 ? kSerialOf1904 : 0) > kLastSerial || (!from_1904 && day == kSerialOfLeapDay)))
    return false;
  if (only_time && kind_ != Kind::kTime && kind_ != Kind::kElapsed && total == 0) return false;
  std::array<char, 2 * spelling::kLongest> text{};
  char* end = text.data();
  if (!only_time) {
    end = spelling::date(end, day - kSerialOf1970 + (from_1904 ? kSerialOf1904 : day < kSerialOfLeapDay ? 1 : 0));
    if (kind_ != Kind::kDate || millis != 0) *end++ = ' ';
  }
  if (only_time || end[-1] == ' ') end = spelling::time_of_day(end, millis / 1000, millis % 1000 * 1'000'000);
  out.assign(text.data(), end);
  if (only_time && day > 0) out.replace(0, 2, std::to_string(total / 3'600'000));
  if (kind_ == Kind::kInstant && !only_time) out += "+00:00";
  return true;
}

// Digits fill the pattern from the right, and those left over go where its first is.
void NumberFormat::spell_padded(std::string_view digits, std::string& out) const {
  out = pattern_;
  const size_t first = out.find('\0');
  for (size_t at = out.size(); at-- > first;) {
    if (out[at] != '\0') continue;
    out[at] = digits.empty() ? '0' : digits.back();
    if (!digits.empty()) digits.remove_suffix(1);
  }
  out.insert(first, digits);
}

std::optional<Cell> NumberFormat::read(std::string_view stored, bool from_1904, std::string& spelled) const {
  const auto cell = [](std::string_view text, Quoting quoting = Quoting::kBare) {
    return Cell{text.data(), static_cast<uint32_t>(text.size()), quoting};
  };
  const bool whole = is_integer(stored);
  if (kind_ == Kind::kNumber && (whole || is_short_fraction(stored))) return cell(stored);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(stored.begin(), stored.end(), value);
  if (error != std::errc() || end != stored.end() || !std::isfinite(value)) return std::nullopt;
  if (kind_ > Kind::kPadded && spell_moment(value, from_1904, spelled)) return cell(spelled);
  // Excel stores 19.99 as 19.989999999999998.
  std::array<char, 2 * spelling::kLongest> text{};
  const bool is_whole = value == std::trunc(value) && std::abs(value) < 9e15;
  std::string_view number = stored;
  if (!whole)
    number = {text.data(), is_whole ? spelling::integer(text.data(), static_cast<int64_t>(value))
                                    : spelling::floating(text.data(), value, '.')};
  if (kind_ == Kind::kPadded && (whole || is_whole) && !number.starts_with('-')) {
    spell_padded(number, spelled);
    return cell(spelled, Quoting::kLiteral);
  }
  spelled = number;
  return cell(spelled);
}

std::optional<char16_t> escaped_unit(std::string_view text) {
  uint16_t unit = 0;
  if (text.size() < 7 || !text.starts_with("_x") || text[6] != '_') return std::nullopt;
  return std::from_chars(&text[2], &text[6], unit, 16).ptr == &text[6] ? std::optional<char16_t>(unit) : std::nullopt;
}

}  // namespace tablepub::xlsx
