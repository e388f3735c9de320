#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/text/cell.h"

namespace tablepub {

// A row of a file's head.
struct SampleRow {
  struct Value {
    std::string text;
    Quoting quoting = Quoting::kBare;
  };

  int64_t line = 0;
  size_t begin = 0;
  size_t next = 0;  // Where the next row begins.
  bool malformed = false;
  bool blank_follows = false;
  std::vector<Value> cells;
  size_t filled = 0;  // Cells up to the last one with a value.
};

enum class Header : uint8_t { kYes, kNo, kUnsure };

struct HeaderTest {
  Header verdict = Header::kUnsure;
  int names = 0;    // Cells of text above numbers, dates or booleans.
  int against = 0;  // Cells that are numbers, dates or booleans themselves.
};

// Whether the types of the rows below confirm that `row` names the columns.
HeaderTest test_header(const SampleRow& row, std::span<const SampleRow> below, const ReadOptions& options);

// A number, a code made of digits, a date, a time or a boolean.
bool looks_typed(std::string_view text);
// Text that would be read as a number, a boolean or NULL if it were not quoted.
bool looks_like_other_type(std::string_view text);

}  // namespace tablepub
