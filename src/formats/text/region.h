#pragma once

#include <cstdint>

namespace tablepub {

// What a file's separator says about its numbers.
enum class Region : uint8_t {
  kPoint,  // Commas: 1.234 is a fraction unless something speaks against it, and then it is in doubt.
  kAny,    // Tabs and others: a fraction unless decimal commas are proven.
  kComma,  // Semicolons: in doubt unless either mark is proven.
};

}  // namespace tablepub
