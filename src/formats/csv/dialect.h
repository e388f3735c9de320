#pragma once

#include "formats/limits.h"
#include "formats/text/region.h"

namespace tablepub {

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
