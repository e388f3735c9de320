#pragma once

#include <algorithm>

#include "core/rows.h"
#include "core/text.h"

namespace tablepub {

// The digits that a column's values have, where its declaration allows more than any decimal type.
struct DecimalDigits {
  size_t whole = 0;
  size_t places = 0;

  void add(const arrow::ArrayData& texts) {
    const Strings strings(texts);
    for (int64_t row = 0; row < texts.length; ++row) {
      const std::string_view text = strings[row].substr(strings[row].starts_with('-') ? 1 : 0);
      const size_t point = std::min(text.size(), text.find('.'));
      // NaN and Infinity fit only text.
      whole = std::max(whole, text.empty() || text[0] == '0' ? 0 : is_digit(text[0]) ? point : kMaxDecimalDigits + 1);
      places = std::max(places, text.size() - std::min(text.size(), point + 1));
    }
  }

  Type type() const {
    return whole + places > kMaxDecimalDigits ? arrow::utf8()
                                              : arrow::decimal128(kMaxDecimalDigits, static_cast<int>(places));
  }
};

}  // namespace tablepub
