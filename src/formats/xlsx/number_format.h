#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/text/cell.h"

namespace tablepub::xlsx {

inline constexpr int64_t kMillisPerDay = 86'400'000;
inline constexpr int64_t kSerialOf1970 = 25'569;
inline constexpr int64_t kSerialOfLeapDay = 60;  // Of 1900, which had none.
inline constexpr int64_t kLastSerial = 2'958'465;

// What a cell's format says its number means.
class NumberFormat {
 public:
  NumberFormat() = default;
  explicit NumberFormat(std::string_view code);
  // One of those that every workbook has without saying so.
  static NumberFormat built_in(unsigned id);

  // The value as other files would spell it; nothing if `stored` is no number. The text is `stored` or in `spelled`.
  std::optional<Cell> read(std::string_view stored, bool from_1904, std::string& spelled) const;

 private:
  enum class Kind : uint8_t { kNumber, kPadded, kDate, kStamp, kInstant, kTime, kElapsed };

  bool spell_moment(double serial, bool from_1904, std::string& out) const;
  void spell_padded(std::string_view digits, std::string& out) const;

  Kind kind_ = Kind::kNumber;
  std::string pattern_;  // Of a padded number, with a zero byte for each digit.
};

// The UTF-16 unit that text such as _x000D_ starts with, if it does.
std::optional<char16_t> escaped_unit(std::string_view text);

}  // namespace tablepub::xlsx
