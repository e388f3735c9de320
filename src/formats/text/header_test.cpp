#include "formats/text/header_test.h"

#include <algorithm>

#include "core/text.h"
#include "formats/text/moment.h"
#include "formats/text/number.h"

namespace tablepub {
namespace {

enum class Kind : uint8_t { kNothing, kText, kBoolean, kNumber, kYear, kMoment };

Kind kind_of(std::string_view text) {
  text = trimmed(text);
  if (text.empty() || is_usual_null_word(text)) return Kind::kNothing;
  if (read_boolean(text)) return Kind::kBoolean;
  if (const int year = to_number<int>(text).value_or(0); text.size() == 4 && year >= 1900 && year <= 2100)
    return Kind::kYear;
  if (const NumberReadings number(text); number.point || number.comma) return Kind::kNumber;
  const MomentReadings moment(text, {});
  return moment.day_first || moment.month_first || read_time_of_day(text) ? Kind::kMoment : Kind::kText;
}

// What people and spreadsheets put where a value is missing.
bool is_placeholder(std::string_view text, const ReadOptions& options) {
  text = trimmed(text);
  const bool spreadsheet_error =
      text.starts_with('#') && (text == "#N/A" || text.ends_with('!') || text.ends_with('?'));
  return spreadsheet_error || text.find_first_not_of("-?.") == std::string_view::npos || text == "None" ||
         is_given_null_word({text.data(), static_cast<uint32_t>(text.size())}, options);
}

// The kind that nearly all of a column's values have, else text.
Kind column_kind(std::span<const SampleRow> rows, size_t column) {
  constexpr size_t kEnough = 30;
  std::array<size_t, 6> counts{};
  size_t values = 0;
  for (const SampleRow& row : rows) {
    const Kind kind = column < row.cells.size() ? kind_of(row.cells[column].text) : Kind::kNothing;
    if (kind == Kind::kNothing) continue;
    ++counts[static_cast<size_t>(kind)];
    if (kind == Kind::kYear) ++counts[static_cast<size_t>(Kind::kNumber)];
    if (++values == kEnough) break;
  }
  if (values == 0) return Kind::kNothing;
  for (const Kind kind : {Kind::kYear, Kind::kNumber, Kind::kMoment, Kind::kBoolean}) {
    if (counts[static_cast<size_t>(kind)] * 3 >= values * 2) return kind;
  }
  return Kind::kText;
}

}  // namespace

bool looks_typed(std::string_view text) { return kind_of(text) > Kind::kText; }

bool looks_like_other_type(std::string_view text) {
  text = trimmed(text);
  const NumberReadings number(text);
  return number.point || number.comma || read_boolean(text) || is_usual_null_word(text);
}

HeaderTest test_header(const SampleRow& row, std::span<const SampleRow> below, const ReadOptions& options) {
  HeaderTest test;
  int periods = 0;  // Years or dates above other numbers, as in a pivot table.
  int lone_years = 0;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    const auto& [text, quoting] = row.cells[column];
    Kind own = kind_of(text);
    if (own == Kind::kNothing || is_placeholder(text, options)) continue;
    // Quotes make a number a name, above numbers that have none.
    const auto is_bare = [&](const SampleRow& other) {
      return column < other.filled && other.cells[column].quoting == Quoting::kBare &&
             !other.cells[column].text.empty();
    };
    if (quoting == Quoting::kLiteral && std::ranges::any_of(below, is_bare)) own = Kind::kText;
    const Kind theirs = column_kind(below, column);
    if (own == Kind::kText) {
      test.names += theirs > Kind::kText ? 1 : 0;
    } else if ((own == Kind::kYear || own == Kind::kMoment) && theirs == Kind::kNumber) {
      ++periods;
      lone_years += own == Kind::kYear ? 1 : 0;
    } else if (theirs != Kind::kText) {
      ++test.against;
    }
  }
  if (periods > 1 || periods > lone_years) {
    test.names += periods;
  } else {
    test.against += periods;
  }
  if (test.names > 0 && test.names >= test.against) {
    test.verdict = Header::kYes;
  } else if (test.names == 0 && test.against > 0) {
    test.verdict = Header::kNo;
  }
  return test;
}

}  // namespace tablepub
