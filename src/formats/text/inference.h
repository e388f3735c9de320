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
  char mark = 0;                 // The decimal mark, if known.
  bool dots_are_decimal = true;  // What 1.234 means while the mark is not known.
  bool codes_are_numbers = false;
  DayOrder order = DayOrder::kUnknown;
  std::string date_format;
};

struct Inference {
  enum class Doubt : uint8_t { kNone, kDecimalMark, kDayOrder, kCodes, kZones, kSomeText };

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
  bool dots_may_group = false;
};

// Decides all columns together, since one column's 12,5 tells what another's 1.234 means.
std::vector<Inference> infer_types(std::span<const ColumnEvidence> columns, const ReadOptions& options);

}  // namespace tablepub
