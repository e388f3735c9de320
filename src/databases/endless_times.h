#pragma once

#include "core/rows.h"

namespace tablepub {

// PostgreSQL and DuckDB have dates and times beyond all others, which arrive as the type's extreme values.
// A column that has one becomes text, so that options can say what "infinity" is to be.
ColumnData spell_out_infinities(const ColumnData& column);

}  // namespace tablepub
