#pragma once

#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/rows.h"

namespace tablepub {

// How to write rows as text in which a backslash escapes. The default is what COPY and LOAD DATA read.
struct RowStyle {
  std::string row_start;
  std::string separator = "\t";
  std::string row_end = "\n";
  std::string null = "\\N";
  // For each column, what goes before and after a value. With these, single quotes are escaped too.
  std::vector<std::pair<std::string, std::string>> wrappers;
};

void append_text_rows(const Rows& rows, const RowStyle& style, Bytes& out);

}  // namespace tablepub
