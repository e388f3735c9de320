#pragma once

#include <span>

#include "core/bytes.h"
#include "databases/postgres/type_map.h"

namespace tablepub::postgres {

// Rows in binary COPY's form, without its header and trailer. They have passed ValueChecks.
void append_binary_rows(const Rows& rows, std::span<const Held> held, Bytes& out);

// A list column as text such as {"1","a b",NULL}.
ColumnData array_literals(const arrow::ArrayData& lists);

}  // namespace tablepub::postgres
