#pragma once

#include <climits>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/context.h"
#include "formats/text/value_reader.h"

namespace tablepub {

// What a column holds beyond what its type says. A server would round, trim or refuse anything else.
struct Limits {
  enum class Form : uint8_t { kAny, kNumber, kUuid, kJson, kLabel, kLabelSet, kDuration };

  Form form = Form::kAny;
  std::vector<std::string> labels;
  int whole_digits = INT_MAX;  // Of kNumber.
  int places = INT_MAX;
  int time_digits = 9;                               // After the seconds.
  std::optional<std::pair<int64_t, int64_t>> range;  // Of an integer, or of a date or time in its own unit.
  int64_t min_bytes = 0;
  int64_t max_bytes = INT64_MAX;
  std::string encoding;  // As iconv calls it, if it lacks some characters.
  bool finite = false;   // For kJson: its numbers are kept as doubles.
  bool no_nul = false;
  bool no_final_space = false;
};

// A column as its table has it. Without a type, it takes text.
struct HeldColumn {
  Column column;
  Limits limits;
  bool ask_server = false;  // Only the server knows which text it takes.
};

// Turns batches into the table's own types, and sets aside the rows that it could not hold exactly.
class ValueChecks {
 public:
  // The positions of the texts that the server would refuse for a column.
  using AskServer = std::function<std::vector<int64_t>(const Column& column, std::span<const std::string> texts)>;

  // One of `held` for each column of the batches.
  ValueChecks(std::vector<HeldColumn> held, Context& context, AskServer ask = nullptr);

  void apply(Batch& batch) const;

 private:
  void ask_server(const Column& column, const arrow::ArrayData& data, Batch& batch) const;

  std::vector<HeldColumn> held_;
  ReadOptions options_;
  std::deque<CellRules> rules_;
  AskServer ask_;
};

// Of a table's columns, those with these names, in that order.
template <class Held>
std::vector<Held> held_for(const std::vector<Held>& all, const Columns& wanted) {
  std::map<std::string, const Held*> by_name;
  for (const Held& held : all) by_name[held.column.name] = &held;
  std::vector<Held> chosen;
  for (const Column& column : wanted) {
    if (!by_name.contains(column.name)) fail("the table has lost its column {} while the job ran.", column.name);
    chosen.push_back(*by_name[column.name]);
  }
  return chosen;
}

// The years 1 to 9999, in the unit of a date or of a timestamp in microseconds, or a list of them.
std::pair<int64_t, int64_t> four_digit_years(const arrow::DataType& type);

// The 16 bytes of a UUID, with or without hyphens and braces.
std::optional<std::array<char, 16>> read_uuid(std::string_view text);

}  // namespace tablepub
