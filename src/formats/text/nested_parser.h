#pragma once

#include "formats/text/column_parser.h"

namespace tablepub {

// For lists, maps and structs. Their members go through the parsers of their own types, so none is rounded.
std::unique_ptr<ColumnParser> make_nested_parser(const CellRules& rules);

}  // namespace tablepub
