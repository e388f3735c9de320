#include "formats/text/calendar.h"

#include "core/error.h"
#include "core/text.h"
#include "formats/text/spelling.h"

namespace tablepub {

WallClock::WallClock(const arrow::ArrayData& data, const std::chrono::time_zone* zone, std::string_view option,
                     std::string_view column)
    : data_(data), zone_(is_zoned(*data.type) ? zone : nullptr) {
  if (data.type->id() == arrow::Type::TIMESTAMP) {
    per_second_ = ticks_per_second(*data.type);
  } else if (data.type->id() != arrow::Type::DATE32 && data.GetNullCount() < data.length) {
    fail(
        "{} needs dates or timestamps, but column {} is {}. Use --date-format, or --type '{}=timestamp' to find the "
        "value that does not fit.",
        option, in_quotes(column), type_name(data.type), printable(column));
  }
}

int64_t WallClock::operator[](int64_t row) {
  if (per_second_ == 0) return data_.GetValues<int32_t>(1)[row] * kSecondsPerDay;
  const int64_t seconds = floor_divide(data_.GetValues<int64_t>(1)[row], per_second_);
  if (zone_ == nullptr) return seconds;
  const std::chrono::sys_seconds instant{std::chrono::seconds(seconds)};
  if (instant < period_.begin || instant >= period_.end) period_ = zone_->get_info(instant);
  return seconds + period_.offset.count();
}

std::optional<std::string> wall_text(int64_t seconds) {
  if (seconds < -62'135'596'800 || seconds > 253'402'300'799) return std::nullopt;
  std::array<char, spelling::kLongest> text{};
  return std::string(text.data(), spelling::timestamp<1>(text.data(), seconds, false));
}

}  // namespace tablepub
