// The parser's fast paths against ValueReader, and against the C library.
#include <arrow/type_traits.h>

#include "core/bytes.h"
#include "core/text.h"
#include "formats/text/column_formatter.h"
#include "formats/text/column_parser.h"
#include "random.h"

namespace tablepub {
namespace {

std::string damaged(std::string text, Random& random) {
  if (!text.empty() && random.one_in(4))
    text[random.below(text.size())] = random.pick(std::string_view("0129.,-+e:/ TZx\xC3"));
  if (random.one_in(20)) text.resize(random.below(text.size() + 1));
  return text;
}

std::string number_like(Random& random) {
  const size_t longest = random.one_in(3) ? 21 : 5;
  std::string text = (random.one_in(3) ? "-" : "") + random.text("0123456789", longest);
  if (random.one_in(2)) text += random.pick(std::string_view("..,")) + random.text("0123456789", longest);
  return damaged(text, random);
}

std::string time_like(Random& random) {
  std::string text = fmt::format("{:04}-{:02}-{:02}", random.one_in(2) ? random.below(100) * 100 : random.below(10'000),
                                 random.below(14), random.below(33));
  if (random.one_in(2)) {
    text = fmt::format("{1}{0}{2}{0}{3}", random.pick(std::string_view("./-")), text.substr(8), text.substr(5, 2),
                       text.substr(0, 4));
  }
  if (random.one_in(2)) {
    text += fmt::format("{}{:02}:{:02}:{:02}", random.pick(std::string_view("T ")), random.below(25), random.below(61),
                        random.below(61));
    if (random.one_in(2)) text += '.' + random.text("0123456789", 8);
    if (random.one_in(2)) text += 'Z';
  }
  return damaged(text, random);
}

// A cell that starts with a space takes no fast path, so it is the slow twin of one without.
void expect_both_paths_agree(const Type& type, char mark, const std::vector<std::string>& texts,
                             DayOrder order = DayOrder::kUnknown) {
  const ReadOptions options;
  const CellRules rules{.type = type, .reading = {.mark = mark, .order = order}, .options = &options};
  Bytes bytes;
  bytes.append(" " + join(texts, "7 "));
  std::array<ColumnData, 2> results;
  for (const size_t spaces : {0, 1}) {
    std::vector<Cell> cells;
    for (const char* at = bytes.data(); const std::string& text : texts) {
      cells.push_back(
          {std::exchange(at, at + text.size() + 2) + 1 - spaces, static_cast<uint32_t>(text.size() + spaces)});
    }
    const auto parser = ColumnParser::make(rules, std::ssize(cells));
    parser->add(cells);
    results[spaces] = parser->finish();
  }
  for (int64_t row = 0; row < std::ssize(texts); ++row) {
    ASSERT_EQ(value_text(*results[0], row), value_text(*results[1], row)) << type_name(type) << " from " << texts[row];
  }
}

std::vector<std::string> many(Random& random, std::string (*make)(Random&)) {
  std::vector<std::string> texts(1 + random.below(400));
  for (std::string& text : texts) text = make(random);
  return texts;
}

TEST(Parsing, FastNumbersAgreeWithTheSlowReader) {
  for_seeds(150, [](Random& random) {
    for (const Type& type : {arrow::int64(), arrow::int16(), arrow::uint32(), arrow::float64(),
                             arrow::decimal128(38, 4), arrow::decimal128(7, 2), arrow::decimal128(20, 0)}) {
      expect_both_paths_agree(type, random.pick(std::array{'.', ',', '\0'}), many(random, number_like));
    }
  });
}

// A double's shortest spelling, its 17 digits, or a neighbour of either.
std::string long_double(Random& random) {
  const double value =
      std::ldexp(static_cast<double>((uint64_t{1} << 52) +
                                     (random.one_in(9) ? random.below(9) - 4 : random.below(uint64_t{1} << 52))),
                 static_cast<int>(random.below(66)) - 62);
  std::string text = random.one_in(2) ? fmt::to_string(value) : fmt::format("{:.17g}", value);
  if (random.one_in(3)) text.back() = random.pick(std::string_view("0123456789"));
  return text;
}

TEST(Parsing, FastLongDoublesAgreeWithTheSlowReader) {
  for_seeds(1000, [](Random& random) { expect_both_paths_agree(arrow::float64(), '.', many(random, long_double)); });
}

TEST(Parsing, FastTimesAndBooleansAgreeWithTheSlowReader) {
  for_seeds(100, [](Random& random) {
    for (const char* type : {"date", "timestamp", "timestamptz"})
      expect_both_paths_agree(parse_type(type), '.', many(random, time_like), static_cast<DayOrder>(random.below(3)));
    expect_both_paths_agree(arrow::boolean(), '.', many(random, [](Random& r) {
                              return damaged(r.pick(std::array{"true", "FALSE", "True", "false"}), r);
                            }));
  });
}

TEST(Parsing, ADoubleIsTakenOnlyIfItsShortestSpellingIsTheSameNumber) {
  for_seeds(50, [](Random& random) {
    for (const std::string& text : many(random, number_like)) {
      const auto number = read_number(text, '.');
      if (!number || number->grouped || text.contains(' ')) continue;
      const double expected = std::strtod(text.c_str(), nullptr);
      const auto shortest = read_number(fmt::to_string(expected), '.');
      const bool survives = shortest && shortest->same_value(*number) && number->count <= kMaxDecimalDigits;
      ASSERT_EQ(number->exactly<double>(), survives ? std::optional(expected) : std::nullopt) << text;
    }
  });
}

TEST(Parsing, DaysAgreeWithTheStandardCalendar) {
  using namespace std::chrono;
  for (sys_days day = year(1) / 1 / 1; day <= sys_days(year(9999) / 12 / 31); day += days(1)) {
    const year_month_day date(day);
    ASSERT_EQ(days_from_civil(static_cast<int>(date.year()), unsigned{date.month()}, unsigned{date.day()}),
              day.time_since_epoch().count());
  }
  EXPECT_FALSE(days_from_civil(1900, 2, 29));
  EXPECT_FALSE(days_from_civil(2024, 4, 31));
}

}  // namespace
}  // namespace tablepub
