#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/job.h"
#include "formats/text/cell.h"
#include "formats/text/moment.h"
#include "formats/text/number.h"
#include "formats/text/region.h"

namespace tablepub {

// How the cells that are added to evidence are to be seen.
struct EvidenceRules {
  const ReadOptions& options;
  std::string_view date_format;
  Region region = Region::kPoint;
};

// What a column's values say about its type. Evidence from blocks and files merges in any grouping.
struct Evidence {
  // With one decimal mark.
  struct Numbers {
    int64_t count = 0;
    int64_t decorated = 0;  // Not in `count`.
    int whole_digits = 0;
    int fewest_whole_digits = 1000;
    int scale = 0;
    bool proven = false;  // Some value has only this reading.
    bool fraction = false;
    bool code = false;
    bool grouped_fraction = false;  // As in 1.234,5, which can be no list.
    bool beyond_int64 = false;
    bool beyond_double = false;
    int64_t specials = 0;

    void add(const Number& number);
    void merge(const Numbers& other);
  };

  // With one order of day and month.
  struct Moments {
    int64_t count = 0;
    bool proven = false;
    bool has_time = false;
    bool zoned = false;
    bool zoneless = false;
    bool needs_nanos = false;
    bool beyond_nanos = false;

    void add(const Moment& moment);
    void merge(const Moments& other);
  };

  void add(const Cell& cell, int64_t line, const EvidenceRules& rules);
  // `later` comes after this in the input.
  void merge(const Evidence& later);

  int64_t values = 0;      // Not counting NULLs, blanks and the usual NULL words.
  int64_t blanks = 0;      // Cells that are text among text and NULL among anything else.
  int64_t null_words = 0;  // Those of the blanks that are words.
  int64_t booleans = 0;
  Numbers with_point;
  Numbers with_comma;
  bool two_numbers = false;    // Some value is a different number with each mark.
  bool two_dotted = false;     // One such has only dots, as 1.234 does.
  bool mark_in_doubt = false;  // And only proof can decide.
  Moments day_first;
  Moments month_first;
  bool two_dates = false;
  int64_t first_text_line = 0;  // Of the first value that is no number.
  size_t first_text_file = 0;
  int64_t first_undated_line = 0;  // Of the first that is no date.
  size_t first_undated_file = 0;
  int64_t longest = 0;  // In characters.
};

}  // namespace tablepub
