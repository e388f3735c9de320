#pragma once

#include <orc/Type.hh>

#include "core/rows.h"

namespace tablepub {

// Turns the vectors of ORC's library into Arrow columns.
struct OrcColumns {
  // Throws orc::ParseError for one that has no counterpart.
  Type type_of(const orc::Type& type, int depth = 0) const;
  ColumnData convert(const orc::Type& type, const orc::ColumnVectorBatch& batch);

  ColumnData member_of(const orc::Type& type, const orc::UnionVectorBatch& choice, size_t member);

  bool julian = false;
  bool nanos = false;  // The unit of timestamps, else microseconds.
  // What the timestamps so far have needed.
  bool met_nanos = false;
  bool met_distant = false;  // Beyond what 64 bits of nanoseconds reach.
};

}  // namespace tablepub
