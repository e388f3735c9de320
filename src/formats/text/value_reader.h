#pragma once

#include <atomic>
#include <expected>
#include <string>

#include "core/source.h"
#include "formats/text/cell.h"
#include "formats/text/inference.h"

namespace tablepub {

// How one column's text becomes values. Threads share it.
struct CellRules {
  std::string column;
  Type type;
  Choice choice = Choice::kTarget;
  bool settled = true;
  bool no_values_yet = false;  // It is text only because nothing has shown otherwise so far.
  Reading reading;
  const ReadOptions* options = nullptr;
  mutable std::atomic<bool> met_null_word = false;
  mutable std::atomic<bool> met_text = false;
};

// A value, or why the text is not one and what mends that.
template <class T>
using Parsed = std::expected<T, std::string>;

// Reads any trimmed text that can be a value of the column's type: the plain twin of the parser's fast paths.
// Throws GuessWrong where the rest of the input may change the answer.
class ValueReader {
 public:
  explicit ValueReader(const CellRules& rules) : rules_(rules), type_(*rules.type) {}

  Parsed<bool> boolean(std::string_view text) const;
  // An integer, or a decimal's digits.
  Parsed<Int128> exact_number(std::string_view text) const;
  template <class Float>
  Parsed<Float> floating(std::string_view text) const;
  // A date, time or timestamp in its type's unit.
  Parsed<int64_t> temporal(std::string_view text) const;

  std::unexpected<std::string> misfit(std::string_view why) const;

 private:
  Parsed<Number> number(std::string_view text) const;
  Parsed<Moment> moment(std::string_view text) const;
  void need_whole_input() const;

  const CellRules& rules_;
  const arrow::DataType& type_;
};

}  // namespace tablepub
