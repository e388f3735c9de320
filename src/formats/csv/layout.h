#pragma once

#include <string>
#include <vector>

#include "core/input_file.h"
#include "core/job.h"
#include "formats/csv/dialect.h"

namespace tablepub {

// Where a file's table is, and how it is written.
struct CsvLayout {
  Dialect dialect;
  std::string encoding;
  bool crlf = false;
  bool has_header = true;
  int64_t skipped_lines = 0;  // Before the header.
  size_t data_offset = 0;     // In the decoded text.
  std::vector<std::string> names;
  size_t full_width = 0;  // Without the nameless columns at the end: a row with fewer cells is short.
  size_t width = 0;       // With those of them that have values.
  std::vector<std::string> notes;
};

// Reads the file's head. Fails where the start of the table is in doubt.
CsvLayout find_layout(const InputFile& file, const ReadOptions& options, char usual_delimiter, size_t head_bytes);

}  // namespace tablepub
