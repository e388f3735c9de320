#pragma once

#include <cstddef>

#include "formats/text/region.h"

namespace tablepub {

inline constexpr size_t kMaxRowBytes = size_t{100} << 20;

// A zero character means "none".
struct Dialect {
  char delimiter = ',';
  char quote = '"';
  char escape = 0;
  bool escapes_outside_quotes = false;
  bool space_after_delimiter = false;
  bool quotes_everything = false;  // So quotes say nothing about types.

  Region region() const {
    return delimiter == ',' || delimiter == 0 ? Region::kPoint : delimiter == ';' ? Region::kComma : Region::kAny;
  }
};

}  // namespace tablepub
