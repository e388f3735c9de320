#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tablepub {

inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

inline int64_t floor_divide(int64_t value, int64_t by) { return value / by - (value % by < 0 ? 1 : 0); }

// Days since 1970, if the date exists. The year is at most 9999.
inline std::optional<int32_t> days_from_civil(unsigned year, unsigned month, unsigned day) {
  // Counted from March, so that a leap day comes last.
  static constexpr std::array<uint16_t, 12> kDaysBefore = {306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275};
  static constexpr std::array<uint8_t, 12> kLength = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (year == 0 || month - 1 >= 12) return std::nullopt;
  if (day - 1 >= kLength[month - 1] &&
      (month != 2 || day != 29 || !std::chrono::year(static_cast<int>(year)).is_leap()))
    return std::nullopt;
  const unsigned years = year - (month <= 2 ? 1 : 0);
  const unsigned centuries = years / 100;
  return static_cast<int32_t>(years * 1461 / 4 - centuries + centuries / 4 + kDaysBefore[month - 1] + day) - 719'469;
}

// A date or time as written. With an offset, `seconds` is in UTC; without, it is what the wall clock said.
struct Moment {
  int64_t seconds = 0;  // Since 1970.
  int32_t nanos = 0;
  bool has_time = false;
  bool zoned = false;

  bool operator==(const Moment&) const = default;
  // Nothing if digits would be lost or the result overflows.
  std::optional<int64_t> ticks(int64_t per_second) const;
};

// The readings of trimmed text. They are the same unless it starts with two small numbers, as 03/04/2024 does.
struct MomentReadings {
  // `format` is a --date-format, or empty. It is tried first, and leaves one reading.
  MomentReadings(std::string_view text, std::string_view format);

  bool differ() const { return day_first && month_first && *day_first != *month_first; }

  std::optional<Moment> day_first;
  std::optional<Moment> month_first;
};

// 17:45, 17:45:00.5 or 5:45 PM, as a moment of the first day.
std::optional<Moment> read_time_of_day(std::string_view text);

inline bool is_epoch_format(std::string_view format) { return format == "epoch" || format == "epoch-ms"; }
// Wrong usage unless it is an epoch format or a pattern with a year, a month and a day.
void check_date_format(std::string_view format);

// Nothing if the zone's clocks skipped that time or showed it twice.
std::optional<int64_t> wall_to_utc(int64_t seconds, const std::chrono::time_zone& zone);
int64_t utc_to_wall(int64_t seconds, const std::chrono::time_zone& zone);

}  // namespace tablepub
