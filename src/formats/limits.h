#pragma once

#include <cstddef>
#include <cstdint>

#include "core/error.h"

namespace tablepub {

inline constexpr int kMaxNesting = 64;
inline constexpr size_t kMaxRowBytes = size_t{100} << 20;

// Real data shrinks this much only when it is small.
inline void check_expansion(std::string_view file, int64_t packed, int64_t expanded) {
  if (expanded > (int64_t{1} << 30) && expanded / 2000 > packed)
    fail("{} expands beyond the limit, which is 1 GB or 2,000 times its size.", file);
}

}  // namespace tablepub
