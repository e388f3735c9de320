#pragma once

#include <string>
#include <vector>

#include "core/context.h"
#include "core/source.h"

namespace tablepub {

// The source's table after the job's schema edits.
struct Input {
  // Where a column's values come from.
  struct Origin {
    enum class Kind : uint8_t { kSource, kConstant, kFileName, kDatePart };

    Kind kind = Kind::kSource;
    size_t column = 0;  // The source's; for a date part, the one that has the date.
    std::string text;   // A constant, or the name of a date part's column.
    PartitionRule::Unit unit = PartitionRule::Unit::kValue;
    Choice choice = Choice::kSource;
    Type date_type;  // Of a date part's source column, as it is to be read.
  };

  Input(const Columns& source, Context& context);

  Columns columns;
  std::vector<Origin> origins;
  std::vector<std::string> notes;
};

}  // namespace tablepub
