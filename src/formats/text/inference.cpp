#include "formats/text/inference.h"

#include <algorithm>

namespace tablepub {
namespace {

using Doubt = Inference::Doubt;

// The marks that whole columns of numbers prove.
struct FileMarks {
  bool point = false;
  bool comma = false;
};

bool proves(const ColumnEvidence& column, const Evidence::Numbers& numbers) {
  // Versions, addresses and lists are full of dots and commas too.
  const bool telling = numbers.fraction || (column.region == Region::kComma && !numbers.code);
  return numbers.proven && numbers.count + numbers.decorated == column.evidence.values &&
         (telling || numbers.count == 0);
}

// Returns whether the column's two-way numbers are in doubt.
bool choose_mark(const ColumnEvidence& column, FileMarks file, const ReadOptions& options, Reading& reading) {
  const Evidence& evidence = column.evidence;
  const auto& [point, comma] = std::tie(evidence.with_point, evidence.with_comma);
  reading.mark = options.decimal;
  if (reading.mark != 0) return false;
  if (point.proven || comma.proven) {
    // Where values contradict each other, the fewer are the bad ones.
    reading.mark = point.count + point.decorated >= comma.count + comma.decorated ? '.' : ',';
  } else if (file.point != file.comma) {
    reading.mark = file.point ? '.' : ',';
  }
  // In a comma-separated file "1,5" may be a list, which is no reason to multiply 1.250 by a thousand.
  const bool weak =
      reading.mark == ',' && column.region == Region::kPoint && !comma.grouped_fraction && evidence.two_dotted;
  const bool disputed = (column.some_file_reads_point && (reading.mark == ',' || column.some_file_reads_comma)) ||
                        (column.some_file_reads_comma && reading.mark == '.');
  if (weak || disputed) reading.mark = 0;
  reading.dots_surely_group = column.region != Region::kPoint || comma.grouped_fraction;
  reading.dots_are_decimal = column.region != Region::kComma && !weak && !disputed;
  return reading.mark == 0 && (evidence.mark_in_doubt || weak || disputed);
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
  const int extra = options.date_format == "epoch" ? 0 : 3;
  const auto& numbers = column.evidence.with_point;
  return options.has_typed_times || numbers.fewest_whole_digits < 9 + extra || numbers.whole_digits > 10 + extra;
}

Inference infer(const ColumnEvidence& column, FileMarks file, const ReadOptions& options) {
  const Evidence& evidence = column.evidence;
  Inference result{.type = arrow::utf8(), .has_values = evidence.values > 0};
  Reading& reading = result.reading;
  reading.date_format = column.date_format.empty() ? options.date_format : column.date_format;
  const bool mark_in_doubt = choose_mark(column, file, options, reading);
  if (evidence.day_first.proven || evidence.month_first.proven) {
    reading.order =
        evidence.day_first.count >= evidence.month_first.count ? DayOrder::kDayFirst : DayOrder::kMonthFirst;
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
    // Beside columns with decimal points, "1,2" is more likely a list; and 1.100.200 is a version anywhere but among
    // semicolons.
    const bool guessed_comma = options.decimal == 0 && reading.mark == ',' && column.region != Region::kComma;
    if (mark_in_doubt || (guessed_comma && numbers.proven && file.point)) {
      result.doubt = Doubt::kDecimalMark;
    } else if (!numbers.fraction && (numbers.code || (guessed_comma && numbers.proven && !file.comma))) {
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
  } else if (evidence.first_undated_line == 0) {
    result.doubt = Doubt::kDayOrder;
  } else if (std::max(evidence.day_first.count, evidence.month_first.count) * 2 > evidence.values) {
    result.doubt = Doubt::kSomeUndated;
  }
  return result;
}

}  // namespace

Cell as_spelled(std::string_view text) {
  const bool padded = text.ends_with('0') && text.contains('.') && !text.ends_with(".0");
  const bool plain_number = text.find_first_not_of("-0123456789.") == std::string_view::npos && !padded &&
                            !text.starts_with('.') && text != "-0" && std::ranges::count(text, '.') <= 1;
  const bool typed = !text.empty() && (plain_number || text == "true" || text == "false");
  return {text.data(), static_cast<uint32_t>(text.size()), typed ? Quoting::kQuoted : Quoting::kLiteral};
}

std::vector<Inference> infer_types(std::span<const ColumnEvidence> columns, const ReadOptions& options) {
  FileMarks file;
  for (const ColumnEvidence& column : columns) {
    file.point |= proves(column, column.evidence.with_point);
    file.comma |= proves(column, column.evidence.with_comma);
  }
  std::vector<Inference> results;
  results.reserve(columns.size());
  for (const ColumnEvidence& column : columns) results.push_back(infer(column, file, options));
  return results;
}

}  // namespace tablepub
