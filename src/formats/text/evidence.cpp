#include "formats/text/evidence.h"

#include <algorithm>
#include <limits>

#include "core/text.h"
#include "core/types.h"

namespace tablepub {

void Evidence::Numbers::add(const Number& number) {
  if (number.decorated) {
    ++decorated;
    return;
  }
  ++count;
  if (number.special != Number::Special::kNone) {
    ++specials;
    return;
  }
  const int whole = number.whole_digits();
  whole_digits = std::max(whole_digits, whole);
  fewest_whole_digits = std::min(fewest_whole_digits, whole);
  scale = std::max(scale, number.scale());
  fraction |= number.fraction;
  code |= number.code;
  grouped_fraction |= number.grouped && number.fraction;
  if (whole > 18) {
    const auto value = number.scaled(0, 19);
    beyond_int64 |= !value || *value != static_cast<int64_t>(*value);
  }
  const bool surely_double = number.count <= std::numeric_limits<double>::digits10 && std::abs(number.exponent) < 20;
  if (!surely_double && !beyond_double) {
    beyond_double = (!number.fraction && whole > kMaxDecimalDigits) || !number.exactly<double>();
  }
}

void Evidence::Numbers::merge(const Numbers& other) {
  count += other.count;
  decorated += other.decorated;
  specials += other.specials;
  whole_digits = std::max(whole_digits, other.whole_digits);
  fewest_whole_digits = std::min(fewest_whole_digits, other.fewest_whole_digits);
  scale = std::max(scale, other.scale);
  proven |= other.proven;
  fraction |= other.fraction;
  code |= other.code;
  grouped_fraction |= other.grouped_fraction;
  beyond_int64 |= other.beyond_int64;
  beyond_double |= other.beyond_double;
}

void Evidence::Moments::add(const Moment& moment) {
  ++count;
  has_time |= moment.has_time;
  (moment.zoned ? zoned : zoneless) = true;
  needs_nanos |= moment.nanos % 1000 != 0;
  beyond_nanos |= std::abs(moment.seconds) >= std::numeric_limits<int64_t>::max() / kNanosPerSecond;
}

void Evidence::Moments::merge(const Moments& other) {
  count += other.count;
  proven |= other.proven;
  has_time |= other.has_time;
  zoned |= other.zoned;
  zoneless |= other.zoneless;
  needs_nanos |= other.needs_nanos;
  beyond_nanos |= other.beyond_nanos;
}

void Evidence::add(const Cell& cell, int64_t line, const EvidenceRules& rules) {
  if (cell.is_null() || is_given_null_word(cell, rules.options)) return;
  if (cell.size > longest) longest = std::max<int64_t>(longest, static_cast<int64_t>(count_characters(cell.text())));
  const std::string_view text = trimmed(cell.text());
  const bool literal = cell.quoting == Quoting::kLiteral;
  if (text.empty() || (!literal && !rules.options.null_words && is_usual_null_word(text))) {
    ++blanks;
    null_words += text.empty() ? 0 : 1;
    return;
  }
  ++values;

  const NumberReadings numbers(text);
  const auto add_number = [&](Numbers& to, const std::optional<Number>& number, bool only_reading) {
    if (!number) return false;
    to.proven |= only_reading;
    if (literal) {
      ++to.decorated;
    } else {
      to.add(*number);
    }
    return !literal && !number->decorated;
  };
  const bool with_a_point = add_number(with_point, numbers.point, !numbers.comma) && rules.options.decimal != ',';
  const bool with_a_comma = add_number(with_comma, numbers.comma, !numbers.point) && rules.options.decimal != '.';
  const bool is_number = with_a_point || with_a_comma;
  if (numbers.differ()) {
    two_numbers = true;
    two_dotted |= !text.contains(',');
    mark_in_doubt |= rules.region == Region::kComma || text.contains(',');
  }
  if (!is_number && first_text_line == 0) first_text_line = line;
  const bool is_boolean = !is_number && !literal && read_boolean(text);
  booleans += is_boolean ? 1 : 0;
  const MomentReadings moments(is_boolean || (is_number && rules.date_format.empty()) ? "" : text, rules.date_format);
  if (!moments.day_first && !moments.month_first) {
    if (first_undated_line == 0) first_undated_line = line;
    return;
  }
  if (moments.day_first) day_first.add(*moments.day_first);
  if (moments.month_first) month_first.add(*moments.month_first);
  day_first.proven |= moments.day_first && !moments.month_first;
  month_first.proven |= moments.month_first && !moments.day_first;
  two_dates |= moments.differ();
}

void Evidence::merge(const Evidence& later) {
  values += later.values;
  blanks += later.blanks;
  null_words += later.null_words;
  booleans += later.booleans;
  with_point.merge(later.with_point);
  with_comma.merge(later.with_comma);
  two_numbers |= later.two_numbers;
  two_dotted |= later.two_dotted;
  mark_in_doubt |= later.mark_in_doubt;
  day_first.merge(later.day_first);
  month_first.merge(later.month_first);
  two_dates |= later.two_dates;
  longest = std::max(longest, later.longest);
  if (first_undated_line == 0) {
    first_undated_line = later.first_undated_line;
    first_undated_file = later.first_undated_file;
  }
  if (first_text_line == 0) {
    first_text_line = later.first_text_line;
    first_text_file = later.first_text_file;
  }
}

}  // namespace tablepub
