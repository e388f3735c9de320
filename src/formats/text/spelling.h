#pragma once

#include <fmt/compile.h>

#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>

#include "formats/text/digits.h"
#include "formats/text/moment.h"
#include "formats/text/number.h"

// Each function writes one value at `out`, may scribble a word past its end, and returns the end.
namespace tablepub::spelling {

inline constexpr size_t kLongest = 48;

// The two digits of a number below 100.
inline uint64_t pair(size_t value) {
  static constexpr auto kPairs = [] {
    std::array<uint16_t, 100> pairs{};
    for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = 0x3030 + i / 10 + (i % 10 << 8);
    return pairs;
  }();
  return kPairs[value];
}

inline char* integer(char* out, int64_t value) {
  *out = '-';
  const auto bits = static_cast<uint64_t>(value);
  return digits::write(out + (bits >> 63), value < 0 ? 0 - bits : bits);
}

template <class Float>
char* shortest(char* out, Float value, char mark) {
  if (std::isnan(value)) return std::ranges::copy(std::string_view("NaN"), out).out;
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), value);
  // Without a fraction it would read back as an integer.
  if (std::string_view(out, end).find_first_of(".ei") == std::string_view::npos) {
    end = std::ranges::copy(std::string_view(".0"), end).out;
  }
  if (mark != '.') std::replace(out, end, '.', mark);
  return end;
}

// Most doubles were once short decimals. One that is exactly millionths / 10^6 has those digits as its shortest
// spelling.
inline char* floating(char* out, double value, char mark) {
  const double magnitude = std::abs(value);
  if (!(magnitude < 1e8)) return shortest(out, value, mark);
  const auto millionths = static_cast<int64_t>(magnitude * 1e6 + 0.5);  // NOLINT(bugprone-incorrect-roundings)
  if (static_cast<double>(millionths) / 1e6 != magnitude) return shortest(out, value, mark);
  *out = '-';
  out = digits::write_short(out + (std::bit_cast<uint64_t>(value) >> 63), millionths / 1'000'000);
  *out++ = mark;
  const uint64_t places = digits::spread(millionths % 1'000'000) >> 16;
  store(out, places | digits::kZeros);
  return out + 8 - std::countl_zero(places | 1) / 8;
}

inline char* decimal(char* out, Int128 value, int scale, char mark) {
  *out = '-';
  out += value < 0 ? 1 : 0;
  const auto magnitude = value < 0 ? 0 - static_cast<unsigned __int128>(value) : static_cast<unsigned __int128>(value);
  if (magnitude < digits::kPowers[8] && scale > 0 && scale < 8) {
    // Prices: all digits are in one word, and the mark goes in between.
    const uint64_t word = digits::spread(magnitude);
    const int skipped = std::min(std::countr_zero(word) / 8, 7 - scale);
    store(out, (word | digits::kZeros) >> 8 * skipped);
    out += 8 - scale - skipped;
    *out = mark;
    store(out + 1, (word | digits::kZeros) >> 8 * (8 - scale));
    return out + 1 + scale;
  }
  char* end = magnitude <= UINT64_MAX ? digits::write(out, static_cast<uint64_t>(magnitude))
                                      : fmt::format_to(out, FMT_COMPILE("{}"), magnitude);
  if (scale == 0) return end;
  if (const auto missing = scale + 1 - (end - out); missing > 0) {
    std::memmove(out + missing, out, end - out);
    std::memset(out, '0', missing);
    end += missing;
  }
  std::memmove(end - scale + 1, end - scale, scale);
  end[-scale] = mark;
  return end + 1;
}

[[gnu::noinline]] inline char* distant_date(char* out, int64_t days) {
  constexpr int64_t kDaysPer400Years = 146'097;
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(days % kDaysPer400Years))};
  return fmt::format_to(out, "{:+05}-{:02}-{:02}", static_cast<int>(day.year()) + days / kDaysPer400Years * 400,
                        unsigned{day.month()}, unsigned{day.day()});
}

[[gnu::always_inline]] inline char* date(char* out, int64_t days) {
  if (days < -719'528 || days > 2'932'896) [[unlikely]]
    return distant_date(out, days);
  const std::chrono::year_month_day day{std::chrono::sys_days(std::chrono::days(days))};
  const int year = static_cast<int>(day.year());
  store(out, pair(year / 100) | (pair(year % 100) << 16) | (pair(unsigned{day.month()}) << 40) | 0x2D00002D00000000);
  store(out + 8, pair(unsigned{day.day()}));
  return out + 10;
}

// With as many of 0, 3, 6 or 9 decimal places as the value needs.
inline char* time_of_day(char* out, uint32_t seconds, uint32_t nanos) {
  store(out,
        pair(seconds / 3600 % 100) | (pair(seconds / 60 % 60) << 24) | (pair(seconds % 60) << 48) | 0x00003A00003A0000);
  if (nanos == 0) return out + 8;
  out[8] = '.';
  digits::write_padded(digits::write_padded(out + 9, nanos / 1000, 6), nanos % 1000, 3);
  return out + (nanos % 1'000'000 == 0 ? 12 : nanos % 1000 == 0 ? 15 : 18);
}

template <int64_t kPerSecond>
char* timestamp(char* out, int64_t ticks, bool zoned) {
  constexpr int64_t kPerDay = kPerSecond * kSecondsPerDay;
  const auto in_day = static_cast<uint64_t>(ticks % kPerDay + (ticks % kPerDay < 0 ? kPerDay : 0));
  out = date(out, floor_divide(ticks, kPerDay));
  *out = ' ';
  out = time_of_day(out + 1, in_day / kPerSecond, in_day % kPerSecond * (kNanosPerSecond / kPerSecond));
  return zoned ? std::ranges::copy(std::string_view("+00:00"), out).out : out;
}

}  // namespace tablepub::spelling
