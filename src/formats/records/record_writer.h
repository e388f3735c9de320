#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/rows.h"

namespace tablepub {

// How a format spells records whose values each have a label around them.
struct RecordStyle {
  struct Field {
    std::string before;
    std::string after;
    std::string null;  // In the place of all three.
    std::string quote;
    bool escaped = true;
  };

  std::string start;
  std::string between;  // Two records.
  std::string end;
  std::vector<Field> fields;
  std::array<std::string, 128> escapes;  // Empty for a character that stands for itself.
};

// Times get ISO's T. A number that is not finite is quoted like text.
void append_records(std::span<const Rows> runs, const RecordStyle& style, Bytes& out);
std::string escaped(std::string_view text, const RecordStyle& style);

}  // namespace tablepub
