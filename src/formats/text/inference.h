#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/types.h"
#include "formats/text/evidence.h"

namespace tablepub {

enum class DayOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// How a column writes its values, as far as the input has shown.
struct Reading {
  char mark = 0;                  // The decimal mark, if known.
  bool dots_are_decimal = true;   // What 1.234 means while the mark is not known.
  bool dots_surely_group = true;  // What it means with a decimal comma; false if only the whole input can tell.
  bool codes_are_numbers = false;
  DayOrder order = DayOrder::kUnknown;
  std::string date_format;
};

struct Inference {
  enum class Doubt : uint8_t { kNone, kDecimalMark, kDayOrder, kCodes, kZones, kSomeText, kSomeUndated };

  Type type;  // Arrow's null type if there are no values.
  Type tightest;
  Reading reading;
  Doubt doubt = Doubt::kNone;  // Why it is text.
  bool has_values = false;

  // Whether more values could still turn this text into something else.
  bool is_open() const { return doubt == Doubt::kDecimalMark || doubt == Doubt::kDayOrder || doubt == Doubt::kCodes; }
};

struct ColumnEvidence {
  Evidence evidence;
  std::string date_format;  // Given for this column alone.
  Region region = Region::kPoint;
  // The marks that single files, each taken by itself, give this column's two-way numbers.
  bool some_file_reads_point = false;
  bool some_file_reads_comma = false;
};

// The type of a value from a command line or a folder's name. There the spelling is the value, so only numbers and
// booleans that would be written back the same way count as such.
Cell as_spelled(std::string_view text);

// Decides all columns together, since one column's 12,5 tells what another's 1.234 means.
std::vector<Inference> infer_types(std::span<const ColumnEvidence> columns, const ReadOptions& options);

}  // namespace tablepub
