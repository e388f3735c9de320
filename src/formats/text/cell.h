#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/job.h"

namespace tablepub {

enum class Quoting : uint8_t {
  kBare,
  kQuoted,   // The quotes say nothing about the type.
  kLiteral,  // Quoted to say that it is text.
};

// One value as text. An empty bare cell is NULL. kSlack bytes after the text can be read.
struct Cell {
  const char* data = nullptr;
  uint32_t size = 0;
  Quoting quoting = Quoting::kBare;

  std::string_view text() const { return {data, size}; }
  bool is_null() const { return size == 0 && quoting == Quoting::kBare; }
};

// NA, N/A, NULL and \N, which are NULL among numbers, dates and booleans.
bool is_usual_null_word(std::string_view text);
// A word given with --null, which is NULL anywhere.
bool is_given_null_word(const Cell& cell, const ReadOptions& options);

std::optional<bool> read_boolean(std::string_view text);

}  // namespace tablepub
