#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>

namespace tablepub {

// A value as JSON. Numbers keep all their digits; those that JSON lacks, such as NaN, become strings.
void append_json(std::string& out, const arrow::Array& array, int64_t row);

// The text of a value, not NULL, of a type without a fast path: nested, binary, UUID, very long decimal.
std::string unusual_text(const arrow::Array& array, int64_t row);

}  // namespace tablepub
