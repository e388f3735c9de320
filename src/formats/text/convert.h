#pragma once

#include <string_view>

#include "core/batch.h"
#include "formats/text/value_reader.h"

namespace tablepub {

// The column in the type that `rules` name. A value that would change is rejected in `batch`.
// Values go through their text, so one set of rules decides what fits, whatever the source.
ColumnData convert_column(const ColumnData& column, const CellRules& rules, Batch& batch);

// For Batch::original, where rows have no text of their own: each as a JSON array. The first is at `position`.
std::function<std::string(int64_t)> describe_rows(const Rows& rows, int64_t position);

// Rejects the rows of a text or binary column that are not UTF-8.
void check_utf8(const arrow::ArrayData& column, const std::string& name, Batch& batch);

// The text as a value of the type is spelled, or as it is if it is no such value.
std::string respelled(std::string_view text, const Type& type);

// A one-row column from text that the user typed. `subject` names it if it does not fit.
ColumnData parse_constant(std::string_view text, const CellRules& rules, std::string_view subject);

}  // namespace tablepub
