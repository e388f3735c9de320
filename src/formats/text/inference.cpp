#include "formats/text/inference.h"

namespace tablepub {
namespace {

using Doubt = Inference::Doubt;

// The marks that whole columns of numbers prove.
struct FileMarks {
  bool point = false;
  bool comma = false;
};

bool proves(const Evidence& evidence, const Evidence::Numbers& numbers) {
  // Version numbers and addresses are full of dots, so only columns with fractions count.
  return numbers.proven && numbers.count + numbers.decorated == evidence.values && (numbers.fraction || !numbers.code);
}

void choose_mark(const ColumnEvidence& column, FileMarks file, const ReadOptions& options, Reading& reading) {
  const bool point = column.evidence.with_point.proven;
  const bool comma = column.evidence.with_comma.proven;
  reading.dots_are_decimal = !column.dots_may_group && !comma;
  if (options.decimal != 0) {
    reading.mark = options.decimal;
  } else if (point != comma) {
    reading.mark = point ? '.' : ',';
  } else if (!point && file.point != file.comma) {
    reading.mark = file.point ? '.' : ',';
  }
}

Type number_type(const Evidence::Numbers& numbers) {
  const bool whole = !numbers.fraction && numbers.specials == 0;
  if (whole && !numbers.beyond_int64) return arrow::int64();
  if (!whole && !numbers.beyond_double) return arrow::float64();
  if (numbers.specials > 0 || numbers.whole_digits + numbers.scale > kMaxDecimalDigits) return arrow::utf8();
  return arrow::decimal128(kMaxDecimalDigits, numbers.scale);
}

void infer_moments(const Evidence& evidence, const ReadOptions& options, Inference& result) {
  const auto& moments = result.reading.order == DayOrder::kMonthFirst ? evidence.month_first : evidence.day_first;
  if (result.reading.order == DayOrder::kUnknown && evidence.two_dates) {
    result.doubt = Doubt::kDayOrder;
  } else if (moments.zoned && moments.zoneless && options.zone == nullptr) {
    result.doubt = Doubt::kZones;
  } else if (!moments.has_time) {
    result.type = arrow::date32();
  } else if (!moments.needs_nanos || !moments.beyond_nanos) {
    result.type = timestamp_type(moments.needs_nanos ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO, moments.zoned);
  }
}

// An epoch format for the whole file must not turn every count into a time: it takes the years 1973 to 2286.
bool spared_by_epoch(const ColumnEvidence& column, const ReadOptions& options) {
  if (!is_epoch_format(options.date_format) || column.evidence.with_point.count == 0) return false;
  const bool user_names_times = std::ranges::contains(options.column_date_formats, "epoch", &Assignment::second);
  const int extra = options.date_format == "epoch" ? 0 : 3;
  const auto& numbers = column.evidence.with_point;
  return user_names_times || numbers.fewest_whole_digits < 9 + extra || numbers.whole_digits > 10 + extra;
}

Inference infer(const ColumnEvidence& column, FileMarks file, const ReadOptions& options) {
  const Evidence& evidence = column.evidence;
  Inference result{.type = arrow::utf8(), .has_values = evidence.values > 0};
  Reading& reading = result.reading;
  reading.date_format = column.date_format.empty() ? options.date_format : column.date_format;
  choose_mark(column, file, options, reading);
  if (evidence.day_first.proven != evidence.month_first.proven) {
    reading.order = evidence.day_first.proven ? DayOrder::kDayFirst : DayOrder::kMonthFirst;
  }
  const auto& numbers = reading.mark == ',' ? evidence.with_comma : evidence.with_point;
  reading.codes_are_numbers = numbers.fraction;

  const bool all_moments = evidence.values == std::max(evidence.day_first.count, evidence.month_first.count);
  if (evidence.values == 0) {
    if (evidence.blanks == 0) result.type = arrow::null();
  } else if (evidence.booleans == evidence.values) {
    result.type = arrow::boolean();
  } else if (!column.date_format.empty() || (all_moments && !spared_by_epoch(column, options))) {
    infer_moments(evidence, options, result);
  } else if (numbers.count == evidence.values && numbers.specials < numbers.count) {
    // Beside columns with decimal points, "1,2" is more likely a list.
    const bool out_of_place = options.decimal == 0 && reading.mark == ',' && file.point && !column.dots_may_group;
    if ((reading.mark == 0 && evidence.mark_in_doubt) || (out_of_place && numbers.proven)) {
      result.doubt = Doubt::kDecimalMark;
    } else if (numbers.code && !numbers.fraction) {
      result.doubt = Doubt::kCodes;
    } else {
      result.type = number_type(numbers);
      if (const int digits = numbers.whole_digits + numbers.scale;
          numbers.specials == 0 && digits <= kMaxDecimalDigits) {
        result.tightest = arrow::decimal128(std::max(1, digits), numbers.scale);
      }
    }
  } else if (numbers.specials == evidence.values) {
    result.doubt = Doubt::kCodes;
  } else if (evidence.first_text_line == 0) {
    result.doubt = Doubt::kDecimalMark;
  } else if (std::max(evidence.with_point.count, evidence.with_comma.count) * 2 > evidence.values) {
    result.doubt = Doubt::kSomeText;
  } else if (evidence.day_first.proven && evidence.month_first.proven) {
    result.doubt = Doubt::kDayOrder;
  }
  return result;
}

}  // namespace

std::vector<Inference> infer_types(std::span<const ColumnEvidence> columns, const ReadOptions& options) {
  FileMarks file;
  for (const ColumnEvidence& column : columns) {
    file.point |= proves(column.evidence, column.evidence.with_point);
    file.comma |= proves(column.evidence, column.evidence.with_comma);
  }
  std::vector<Inference> results;
  results.reserve(columns.size());
  for (const ColumnEvidence& column : columns) results.push_back(infer(column, file, options));
  return results;
}

}  // namespace tablepub
