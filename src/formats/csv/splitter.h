#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/csv/dialect.h"

namespace tablepub {

struct CsvRow {
  uint32_t begin;
  uint32_t end;         // Where its line end starts.
  uint32_t first_mark;  // The number of marks before it.
  uint32_t cells;
  uint32_t line;   // Line ends before it.
  bool malformed;  // Text follows a closing quote.
  bool broken;     // A short row that is part of another, or cut off.
};

// The structure of some text that starts at the start of a row.
struct Split {
  std::vector<CsvRow> rows;     // The complete ones.
  std::vector<uint64_t> marks;  // A bit for each byte that ends a cell.
  uint32_t end = 0;             // Where the next row starts,
  uint32_t end_line = 0;        // and after how many line ends.
  bool has_quotes = false;
  bool ends_in_quotes = false;
};

// Stops soon after `max_rows`. The text needs kSlack. A CR at its very end counts as a whole line end.
Split split_csv(std::string_view text, const Dialect& dialect, size_t max_rows);

// Writes the position of each mark. `positions` needs room for 80 more.
void list_marks(const std::vector<uint64_t>& marks, size_t text_size, uint32_t* positions);

// Follows quoting one byte at a time. It is the definition that the vector code must agree with.
class QuoteTracker {
 public:
  enum class State : uint8_t { kStart, kBare, kQuoted, kClosed, kAfterClosed, kEscaped, kEscapedInQuotes };
  enum class Event : uint8_t { kNothing, kEndsCell, kOpensQuote, kMalformed };

  explicit QuoteTracker(const Dialect& dialect) : dialect_(dialect) {}

  // `breaks_line` is true for a CR, and for an LF that does not follow one.
  Event step(char c, bool breaks_line) {
    const bool ends_cell = breaks_line || is(c, dialect_.delimiter);
    switch (state) {
      case State::kEscaped: return go(State::kBare);
      case State::kEscapedInQuotes: return go(State::kQuoted);
      case State::kQuoted:
        return go(is(c, dialect_.quote) ? State::kClosed : is(c, dialect_.escape) ? State::kEscapedInQuotes : state);
      case State::kClosed:
        if (is(c, dialect_.quote)) return go(State::kQuoted);
        [[fallthrough]];
      case State::kAfterClosed:
        if (ends_cell) return go(State::kStart, Event::kEndsCell);
        return c == ' ' ? go(State::kAfterClosed) : go(State::kBare, Event::kMalformed);
      case State::kStart:
        if (is(c, dialect_.quote)) return go(State::kQuoted, Event::kOpensQuote);
        if (!ends_cell && (c == '\n' || (c == ' ' && dialect_.space_after_delimiter))) return Event::kNothing;
        [[fallthrough]];
      case State::kBare: break;
    }
    if (ends_cell) return go(State::kStart, Event::kEndsCell);
    return go(dialect_.escapes_outside_quotes && is(c, dialect_.escape) ? State::kEscaped : State::kBare);
  }

  State state = State::kStart;

 private:
  static bool is(char c, char special) { return c == special && special != 0; }

  Event go(State next, Event event = Event::kNothing) {
    state = next;
    return event;
  }

  Dialect dialect_;
};

// The line ends before the last opening quote of the text.
int64_t line_of_open_quote(std::string_view text, const Dialect& dialect);
int64_t count_line_ends(std::string_view text);

}  // namespace tablepub
