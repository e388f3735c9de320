#include "formats/text/moment.h"

#include <array>

#include "core/error.h"
#include "core/text.h"
#include "formats/text/digits.h"
#include "formats/text/number.h"

namespace tablepub {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                      "may",       "june",     "july",     "august",
                                                      "september", "october",  "november", "december"};

// Collects the fields of a date and time from text. Each method consumes text and says whether it fitted.
class MomentScanner {
 public:
  explicit MomentScanner(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  bool order_is_open() const { return order_is_open_; }

  bool usual_date() {
    if (month_name()) return eat(' ') && number(day_, 1, 2) && (eat(','), eat(' ')) && number(year_, 4, 4);
    const size_t length = rest_.size();
    int first = 0;
    if (!number(first, 1, 4) || rest_.empty()) return false;
    const size_t width = length - rest_.size();
    const char separator = rest_[0];
    if (!std::string_view("-/. ").contains(separator) || width == 3) return false;
    rest_.remove_prefix(1);
    if (width == 4) {
      year_ = first;
      const size_t least = separator == '.' ? 2 : 1;  // 2024.1.5 is more often a version.
      return separator != ' ' && number(month_, least, 2) && eat(separator) && number(day_, least, 2);
    }
    day_ = first;
    order_is_open_ = !month_name();
    if (order_is_open_ && (separator == ' ' || !number(month_, 1, 2))) return false;
    return eat(separator) && number(year_, 4, 4);
  }

  bool optional_time() {
    if (done()) return true;
    if (!eat('T') && (eat(','), !eat(' '))) return false;
    return time() && (done() || ((eat(' '), offset()) && done()));
  }

  bool time() {
    has_time_ = true;
    if (!number(hour_, 1, 2) || !eat(':') || !number(minute_, 2, 2)) return false;
    if (eat(':') && (!number(second_, 2, 2) || ((eat('.') || eat(',')) && !fraction()))) return false;
    const std::string_view before = rest_;
    if (!eat(' ') && rest_.starts_with("\xE2\x80\xAF")) rest_.remove_prefix(3);
    if (!meridiem()) rest_ = before;
    return true;
  }

  bool pattern(std::string_view format) {
    for (size_t i = 0; i < format.size(); ++i) {
      if (!(format[i] == '%' && i + 1 < format.size() ? field(format[++i]) : eat(format[i]))) return false;
    }
    return true;
  }

  std::optional<Moment> moment(bool swap_day_and_month = false) const {
    const auto days = swap_day_and_month ? days_from_civil(year_, day_, month_) : days_from_civil(year_, month_, day_);
    if (!days || hour_ > 23 || minute_ > 59 || second_ > 59) return std::nullopt;
    if (afternoon_ && (hour_ < 1 || hour_ > 12)) return std::nullopt;
    const int hour = afternoon_ ? hour_ % 12 + (*afternoon_ ? 12 : 0) : hour_;
    const int seconds = hour * 3600 + minute_ * 60 + second_ - offset_.value_or(0);
    return Moment{*days * kSecondsPerDay + seconds, nanos_, has_time_, offset_.has_value()};
  }

 private:
  bool eat(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool eat_word(std::string_view word) {
    if (!equals_ignoring_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool number(int& value, size_t least, size_t most) {
    size_t taken = 0;
    for (value = 0; taken < most && taken < rest_.size() && is_digit(rest_[taken]); ++taken) {
      value = value * 10 + (rest_[taken] - '0');
    }
    rest_.remove_prefix(taken);
    return taken >= least;
  }

  bool fraction() {
    const size_t length = rest_.size();
    if (!number(nanos_, 1, 9)) return false;
    nanos_ *= static_cast<int>(digits::kPowers[9 - (length - rest_.size())]);
    while (eat('0')) {
    }
    return true;
  }

  bool month_name() {
    if (rest_.empty() || !is_letter(rest_[0])) return false;
    for (size_t i = 0; i < kMonths.size(); ++i) {
      if (eat_word(kMonths[i]) || (i == 8 && eat_word("sept")) || eat_word(kMonths[i].substr(0, 3))) {
        month_ = static_cast<int>(i) + 1;
        return true;
      }
    }
    return false;
  }

  bool meridiem() {
    if (eat_word("am")) {
      afternoon_ = false;
    } else if (eat_word("pm")) {
      afternoon_ = true;
    }
    return afternoon_.has_value();
  }

  bool offset() {
    offset_ = 0;
    if (eat('Z') || eat_word("utc") || eat_word("gmt")) return true;
    const bool west = eat('-');
    int hours = 0;
    int minutes = 0;
    if ((!west && !eat('+')) || !number(hours, 2, 2)) return false;
    if ((eat(':') || (!done() && is_digit(rest_[0]))) && !number(minutes, 2, 2)) return false;
    offset_ = (hours * 3600 + minutes * 60) * (west ? -1 : 1);
    return hours <= 18 && minutes <= 59;
  }

  bool field(char letter) {
    has_time_ |= letter == 'H' || letter == 'I';
    switch (letter) {
      case 'Y': return number(year_, 4, 4);
      case 'y':
        if (!number(year_, 2, 2)) return false;
        year_ += year_ < 69 ? 2000 : 1900;  // As POSIX has it.
        return true;
      case 'm': return number(month_, 1, 2);
      case 'd': return number(day_, 1, 2);
      case 'b':
      case 'B': return month_name();
      case 'H':
      case 'I': return number(hour_, 1, 2);
      case 'M': return number(minute_, 2, 2);
      case 'S': return number(second_, 2, 2);
      case 'f': return fraction();
      case 'p': return meridiem();
      case 'z': return offset();
      case 'F': return pattern("%Y-%m-%d");
      case 'T': return pattern("%H:%M:%S");
      default: return eat('%');
    }
  }

  std::string_view rest_;
  int year_ = 1970, month_ = 1, day_ = 1, hour_ = 0, minute_ = 0, second_ = 0, nanos_ = 0;
  std::optional<int> offset_;
  std::optional<bool> afternoon_;
  bool has_time_ = false;
  bool order_is_open_ = false;
};

std::optional<Moment> read_epoch(std::string_view text, std::string_view format) {
  const auto number = read_number(text, '.');
  const auto nanos = number ? number->scaled(format == "epoch" ? 9 : 6, 20) : std::nullopt;
  if (!nanos || number->decorated) return std::nullopt;
  const auto part = static_cast<int32_t>((*nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond);
  return Moment{static_cast<int64_t>((*nanos - part) / kNanosPerSecond), part, true, true};
}

std::optional<Moment> read_formatted(std::string_view text, std::string_view format) {
  if (is_epoch_format(format)) return read_epoch(text, format);
  MomentScanner scanner(text);
  return scanner.pattern(format) && scanner.optional_time() ? scanner.moment() : std::nullopt;
}

}  // namespace

std::optional<int64_t> Moment::ticks(int64_t per_second) const {
  const int64_t nanos_per_tick = kNanosPerSecond / per_second;
  const Int128 value = Int128{seconds} * per_second + nanos / nanos_per_tick;
  if (nanos % nanos_per_tick != 0 || value != static_cast<int64_t>(value)) return std::nullopt;
  return static_cast<int64_t>(value);
}

MomentReadings::MomentReadings(std::string_view text, std::string_view format) {
  if (text.empty()) return;
  if (!format.empty()) {
    day_first = month_first = read_formatted(text, format);
    if (day_first) return;
  }
  if (text.size() < 8 || text.size() > 64) return;
  MomentScanner scanner(text);
  if (!scanner.usual_date() || !scanner.optional_time()) return;
  // With a pattern given, no other order of day and month is guessed at.
  if (scanner.order_is_open() && !format.empty() && MomentScanner(text).pattern(format)) return;
  day_first = scanner.moment();
  month_first = scanner.order_is_open() ? scanner.moment(/*swap_day_and_month=*/true) : day_first;
}

std::optional<Moment> read_time_of_day(std::string_view text) {
  MomentScanner scanner(text);
  return scanner.time() && scanner.done() ? scanner.moment() : std::nullopt;
}

void check_date_format(std::string_view format) {
  if (format.empty() || is_epoch_format(format)) return;
  std::string letters;
  for (size_t i = 0; i + 1 < format.size(); ++i) {
    if (format[i] == '%') letters += format[++i];
  }
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  if (letters.find_first_not_of("YymdbBHIMSfpzFT%") != std::string::npos || !has("YyF") || !has("mbBF") || !has("dF") ||
      has("I") != has("p")) {
    wrong_usage(
        "--date-format takes epoch, epoch-ms, or a pattern with a year, month and day such as '%d/%m/%Y', not {}. "
        "Patterns know %Y %y %m %b %B %d %H %M %S %f %z %F %T, and %I with %p.",
        in_quotes(format));
  }
}

std::optional<int64_t> wall_to_utc(int64_t seconds, const std::chrono::time_zone& zone) {
  const auto info = zone.get_info(std::chrono::local_seconds(std::chrono::seconds(seconds)));
  if (info.result != std::chrono::local_info::unique) return std::nullopt;
  return seconds - info.first.offset.count();
}

int64_t utc_to_wall(int64_t seconds, const std::chrono::time_zone& zone) {
  return seconds + zone.get_info(std::chrono::sys_seconds(std::chrono::seconds(seconds))).offset.count();
}

}  // namespace tablepub
