#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/input_file.h"
#include "formats/xlsx/number_format.h"

namespace tablepub::xlsx {

inline constexpr int64_t kMaxSheetRows = 1'048'576;
inline constexpr uint32_t kMaxSheetColumns = 16'384;

// All of a workbook but its cells.
struct Workbook {
  struct Sheet {
    std::string name;
    InputFile part;
    bool hidden = false;
  };

  explicit Workbook(const InputFile& file);

  std::vector<Sheet> sheets;  // Without those that hold only a chart.
  std::optional<InputFile> strings;
  std::vector<NumberFormat> formats;         // By style.
  std::map<std::string, std::string> names;  // Of ranges, folded, with what they stand for.
  bool from_1904 = false;
  bool uncalculated = false;  // Its writer left the formulas for Excel to work out.
};

// A block of cells. Rows count from 1, and columns from 0.
struct Range {
  // Such as B3:F100, B3:F, B:F or B3.
  static std::optional<Range> parse(std::string_view text);

  int64_t first_row = 1;
  int64_t last_row = INT64_MAX;
  uint32_t first_column = 0;
  uint32_t last_column = kMaxSheetColumns - 1;
};

// Takes the letters from the start of a cell's name.
inline std::optional<uint32_t> take_column(std::string_view& name) {
  uint32_t number = 0;
  for (; !name.empty() && name[0] >= 'A' && name[0] <= 'Z' && number <= kMaxSheetColumns; name.remove_prefix(1))
    number = number * 26 + (name[0] - 'A' + 1);
  return number == 0 || number > kMaxSheetColumns ? std::nullopt : std::optional(number - 1);
}
std::string column_letters(uint32_t column);

}  // namespace tablepub::xlsx
