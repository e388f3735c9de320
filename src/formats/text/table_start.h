#pragma once

#include "core/batch.h"
#include "formats/text/header_test.h"

namespace tablepub {

inline constexpr size_t kSampleRows = 100;

// Where a table starts among the first rows of a CSV file or a sheet, and what its columns are called.
struct TableStart {
  size_t first = 0;  // After the titles.
  bool has_header = true;
  std::vector<std::string> names;
  size_t full_width = 0;  // Without the nameless columns at the end.
  std::vector<std::string> notes;
};

// `rows` has at least one, and no blank ones. Fails where the start is in doubt.
TableStart find_table_start(std::span<const SampleRow> rows, const Origins& file, const ReadOptions& options);

}  // namespace tablepub
