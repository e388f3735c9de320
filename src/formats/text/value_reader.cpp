#include "formats/text/value_reader.h"

#include <arrow/type_traits.h>

#include "core/text.h"

namespace tablepub {

void ValueReader::need_whole_input() const {
  if (!rules_.settled)
    throw GuessWrong(fmt::format("the first rows do not settle column {}", in_quotes(rules_.column)));
}

std::unexpected<std::string> ValueReader::misfit(std::string_view why) const {
  if (rules_.choice == Choice::kSource) need_whole_input();
  const char* whose = rules_.choice == Choice::kUser     ? "the given type"
                      : rules_.choice == Choice::kTarget ? "the target's type"
                                                         : "the column's type";
  return std::unexpected(fmt::format("it does not fit {}, {}: {}{}", whose, type_name(rules_.type), why,
                                     rules_.choice == Choice::kDeclared ? " --type can make the column text." : ""));
}

Parsed<bool> ValueReader::boolean(std::string_view text) const {
  if (const auto value = read_boolean(text)) return *value;
  if (rules_.choice != Choice::kSource) {
    const std::string word = ascii_lower(text);
    if (word == "1" || word == "t" || word == "yes" || word == "y") return true;
    if (word == "0" || word == "f" || word == "no" || word == "n") return false;
  }
  return misfit("it is neither true nor false. If it means NULL, say so with --null.");
}

Parsed<Number> ValueReader::number(std::string_view text) const {
  const Reading& reading = rules_.reading;
  std::optional<Number> number = read_number(text, reading.mark == 0 ? '.' : reading.mark);
  if (reading.mark == 0 && (text.contains(',') || !number || !reading.dots_are_decimal)) {
    const NumberReadings readings(text);
    if (readings.differ() || readings.point.has_value() != readings.comma.has_value()) need_whole_input();
    if (readings.differ())
      return misfit("it is a different number with a decimal point and a decimal comma. Choose with --decimal.");
    number = readings.point ? readings.point : readings.comma;
  }
  if (reading.mark == ',' && !reading.dots_surely_group && text.contains('.')) need_whole_input();
  if (!number) {
    return misfit(read_number(text, reading.mark == ',' ? '.' : ',')
                      ? "its decimal mark is not the column's. Choose one with --decimal."
                      : "it is not a number. If it means NULL, say so with --null.");
  }
  if (rules_.choice != Choice::kUser && (number->decorated || (number->code && !reading.codes_are_numbers))) {
    if (!number->decorated) need_whole_input();
    return misfit(fmt::format("as a number it would lose how it is written. Confirm that with --type '{}={}'.",
                              printable(rules_.column), type_name(rules_.type)));
  }
  return *number;
}

Parsed<Int128> ValueReader::exact_number(std::string_view text) const {
  return number(text).and_then([&](const Number& read) -> Parsed<Int128> {
    const bool is_decimal = type_.id() == arrow::Type::DECIMAL128;
    const auto* decimal = is_decimal ? static_cast<const arrow::Decimal128Type*>(&type_) : nullptr;
    const int scale = is_decimal ? decimal->scale() : 0;
    if (rules_.choice == Choice::kSource && read.fraction && scale == 0) need_whole_input();
    if (read.scale() > std::max(scale, 0))
      return misfit("it would have to be rounded. Use a type with more decimal places.");
    const auto value = read.scaled(scale, is_decimal ? decimal->precision() : 20);
    if (value && is_decimal) return *value;
    if (value) {
      const bool is_signed = arrow::is_signed_integer(type_.id());
      const Int128 limit = Int128{1} << (type_.bit_width() - (is_signed ? 1 : 0));
      if (*value < limit && *value >= (is_signed ? -limit : 0)) return *value;
    }
    return misfit("it is out of range. Use a wider type.");
  });
}

template <class Float>
Parsed<Float> ValueReader::floating(std::string_view text) const {
  return number(text).and_then([&](const Number& read) -> Parsed<Float> {
    if (const auto value = read.exactly<Float>()) return *value;
    return misfit("it would have to be rounded. Use a decimal or text column.");
  });
}

template Parsed<float> ValueReader::floating(std::string_view) const;
template Parsed<double> ValueReader::floating(std::string_view) const;

Parsed<Moment> ValueReader::moment(std::string_view text) const {
  if (arrow::is_time(type_.id())) {
    if (const auto time = read_time_of_day(text)) return *time;
    return misfit("it is not a time of day. If it means NULL, say so with --null.");
  }
  const MomentReadings readings(text, rules_.reading.date_format);
  std::optional<Moment> moment =
      rules_.reading.order == DayOrder::kMonthFirst ? readings.month_first : readings.day_first;
  if (rules_.reading.order == DayOrder::kUnknown && readings.day_first != readings.month_first) {
    need_whole_input();
    if (readings.differ()) return misfit("either number could be the month. Choose with --date-format.");
    if (!moment) moment = readings.month_first;
  }
  if (moment) return *moment;
  return misfit("it is not a date that exists in a known form. Give its form with --date-format, or use --null.");
}

Parsed<int64_t> ValueReader::temporal(std::string_view text) const {
  return moment(text).and_then([&](Moment read) -> Parsed<int64_t> {
    const auto* zone = rules_.options->zone;
    const bool guessed = rules_.choice == Choice::kSource;
    if (is_zoned(type_) && !read.zoned) {
      if (zone == nullptr) return misfit("it has no offset. Name its zone with --time-zone.");
      const auto utc = wall_to_utc(read.seconds, *zone);
      if (!utc)
        return misfit(fmt::format("clocks in {} skipped that time or showed it twice. Add its offset.", zone->name()));
      read.seconds = *utc;
    } else if (!is_zoned(type_) && read.zoned) {
      const bool epoch = is_epoch_format(rules_.reading.date_format) && !text.contains(':');
      if (guessed || (zone == nullptr && !epoch)) {
        return misfit("its offset would be lost. Name the column's zone with --time-zone.");
      }
      if (zone != nullptr) read.seconds = utc_to_wall(read.seconds, *zone);
    }
    if (type_.id() == arrow::Type::DATE32) {
      if (guessed && read.has_time) need_whole_input();
      if (read.seconds % kSecondsPerDay == 0 && read.nanos == 0) return read.seconds / kSecondsPerDay;
      return misfit("its time of day would be lost. Use a timestamp column.");
    }
    if (const auto ticks = read.ticks(ticks_per_second(type_))) return *ticks;
    return misfit("it is too precise or out of range. Use another unit, or text.");
  });
}

}  // namespace tablepub
