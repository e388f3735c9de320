#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/rows.h"
#include "formats/text/cell.h"
#include "formats/text/value_reader.h"

namespace tablepub {

// A cell that is not a value of its column's type. Its row holds NULL.
struct Misfit {
  int64_t row;
  std::string value;
  std::string why;
};

// Builds one Arrow column from cells. Every text format, and every change of type, goes through here.
class ColumnParser {
 public:
  // Exactly `rows` cells must be added.
  static std::unique_ptr<ColumnParser> make(const CellRules& rules, int64_t rows);

  virtual ~ColumnParser() = default;
  virtual void add(std::span<const Cell> cells) = 0;
  virtual ColumnData finish() = 0;

  std::vector<Misfit> misfits;
};

// Whether a quoted cell's Quoting must be worked out, which takes a look at each of its bytes.
bool quoting_matters(const CellRules& rules);

}  // namespace tablepub
