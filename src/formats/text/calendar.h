#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "core/rows.h"

namespace tablepub {

// The wall-clock time, in seconds since 1970, of a value of a date or timestamp column.
// An instant is seen in `zone`, or in UTC if that is null.
class WallClock {
 public:
  // Fails, naming `option`, unless the column holds dates or timestamps.
  WallClock(const arrow::ArrayData& data, const std::chrono::time_zone* zone, std::string_view option,
            std::string_view column);

  int64_t operator[](int64_t row);

 private:
  const arrow::ArrayData& data_;
  const std::chrono::time_zone* zone_;
  int64_t per_second_ = 0;          // Zero for dates.
  std::chrono::sys_info period_{};  // Of the last offset that was looked up.
};

// "2024-01-31 09:05:00". Nothing outside the years 1 to 9999.
std::optional<std::string> wall_text(int64_t seconds);

}  // namespace tablepub
