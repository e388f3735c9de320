#pragma once

#include <string>
#include <vector>

#include "formats/xlsx/sheet.h"

namespace tablepub::xlsx {

// Where a workbook's table is.
struct SheetTable {
  InputFile file;
  size_t sheet = 0;
  std::string sheet_name;
  Range rows;  // Below the header.
  uint32_t left = 0;
  bool has_header = true;
  std::vector<std::string> names;  // As they stand.
  std::vector<std::string> keys;   // The same, but distinct.
  size_t named = 0;                // Without the nameless columns at the end.
  double packing = 1;              // Bytes of the file for each byte of the sheet.
  std::vector<std::string> notes;
};

// Chooses the sheet and reads its head. Fails where the start of the table is in doubt.
SheetTable find_table(const InputFile& file, const ReadOptions& options, const Context& context);

}  // namespace tablepub::xlsx
