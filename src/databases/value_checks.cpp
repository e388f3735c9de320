#include "databases/value_checks.h"

#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "core/text_builder.h"
#include "formats/text/column_formatter.h"
#include "formats/text/convert.h"
#include "formats/text/digits.h"
#include "formats/text/encoding.h"
#include "formats/text/nested_text.h"
#include "formats/text/spelling.h"

namespace tablepub {
namespace {

using Id = arrow::Type;
using Form = Limits::Form;

// A bare number would be taken for seconds, whatever its unit.
ColumnData as_seconds(const arrow::ArrayData& durations) {
  const Validity valid(durations);
  const int scale = static_cast<int>(std::log10(ticks_per_second(*durations.type)));
  TextBuilder texts;
  for (int64_t row = 0; row < durations.length; ++row) {
    if (valid[row]) {
      texts.bytes.end_at(
          spelling::decimal(texts.bytes.room(spelling::kLongest), durations.GetValues<int64_t>(1)[row], scale, '.'));
      texts.add(" seconds");
    } else {
      texts.add_null();
    }
  }
  return texts.finish();
}

const char* number_fault(std::string_view text, const Limits& limits) {
  const auto number = read_number(trimmed(text), '.');
  if (!number || number->grouped || number->decorated)
    return "it is not a plain number. See --type, --decimal and --null.";
  if (limits.finite && number->special != Number::Special::kNone)
    return "it is not finite. If it means NULL, say so with --null.";
  if (number->count > 0 && -number->exponent > limits.places)
    return "it would have to be rounded. Use a type with more decimal places.";
  return number->whole_digits() > limits.whole_digits ? "it is out of range. Use a wider type." : nullptr;
}

// Of valid JSON. Integers that fit 64 bits are kept too.
bool numbers_fit_doubles(std::string_view json) {
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') {
      for (++i; json[i] != '"'; ++i) i += json[i] == '\\' ? 1 : 0;
    } else if (is_digit(json[i])) {
      const std::string_view text = json.substr(i, json.find_first_not_of("0123456789.eE+-", i) - i);
      const auto number = read_number(text, '.');
      const bool negative = i > 0 && json[i - 1] == '-';
      const bool whole = negative ? to_number<int64_t>(json.substr(i - 1, text.size() + 1)).has_value()
                                  : to_number<uint64_t>(text).has_value();
      if (!whole && !(number && number->exactly<double>())) return false;
      i += text.size();
    }
  }
  return true;
}

const char* form_fault(std::string_view text, const Limits& limits) {
  const auto is_label = [&](std::string_view label) { return std::ranges::binary_search(limits.labels, label); };
  switch (limits.form) {
    case Form::kNumber: return number_fault(text, limits);
    case Form::kUuid: return read_uuid(text) ? nullptr : "it is not a UUID.";
    case Form::kJson:
      if (!is_json(text)) return "it is not JSON.";
      return !limits.finite || numbers_fit_doubles(text) ? nullptr
                                                         : "one of its numbers would be rounded. Use a text column.";
    case Form::kLabel: return is_label(text) ? nullptr : "it is not one of the type's labels.";
    case Form::kLabelSet:
      return text.empty() || std::ranges::all_of(split(text, ','), is_label) ? nullptr
                                                                             : "it is not a list of the type's labels.";
    case Form::kDuration: {
      const std::string_view tail = text.substr(std::min(text.size(), text.rfind('.')));
      const std::string_view fraction = tail.substr(0, tail.find_first_not_of(".0123456789"));
      const size_t last = fraction.find_last_not_of('0');
      return fraction.empty() || std::cmp_less_equal(last, limits.time_digits)
                 ? nullptr
                 : "its seconds would have to be rounded.";
    }
    case Form::kAny: break;
  }
  return nullptr;
}

class ColumnCheck {
 public:
  ColumnCheck(const HeldColumn& held, const arrow::ArrayData& data, Batch& batch)
      : held_(held), limits_(held.limits), data_(data), batch_(batch) {}

  void run() {
    // A list's limits are those of its elements.
    check(data_, [](int64_t row) { return row; });
  }

 private:
  using RowOf = std::function<int64_t(int64_t)>;

  void check(const arrow::ArrayData& data, const RowOf& row_of) {
    switch (data.type->id()) {
      case Id::STRING:
      case Id::BINARY: return check_text(data, row_of);
      case Id::FLOAT: return check_floats<float>(data, row_of);
      case Id::DOUBLE: return check_floats<double>(data, row_of);
      case Id::INT16: return check_ticks<int16_t>(data, row_of);
      case Id::INT32:
      case Id::DATE32: return check_ticks<int32_t>(data, row_of);
      case Id::UINT32: return check_ticks<uint32_t>(data, row_of);
      case Id::INT64:
      case Id::TIME64:
      case Id::TIMESTAMP: return check_ticks<int64_t>(data, row_of);
      case Id::LIST: {
        const std::span offsets(data.GetValues<int32_t>(1), data.length + 1);
        return check(*data.child_data[0]->Slice(offsets[0], offsets.back() - offsets[0]), [&](int64_t element) {
          return row_of(std::ranges::upper_bound(offsets, element + offsets[0]) - offsets.begin() - 1);
        });
      }
      default: return;
    }
  }

  void reject(int64_t row, std::string_view why) {
    batch_.reject(row, held_.column.name, value_text(data_, row),
                  fmt::format("it does not fit the column's type, {}: {}", printable(held_.column.declared), why));
  }

  void check_text(const arrow::ArrayData& data, const RowOf& row_of) {
    const Strings strings(data);
    const Validity valid(data);
    const std::string_view all(strings.bytes + strings.offsets[0], strings.bytes + strings.offsets[data.length]);
    const bool has_nul = limits_.no_nul && all.contains('\0');
    if (!has_nul && limits_.form == Form::kAny && limits_.min_bytes == 0 &&
        std::cmp_less_equal(all.size(), limits_.max_bytes) && !limits_.no_final_space && limits_.encoding.empty()) {
      return;
    }
    std::optional<Transcoder> transcoder;
    if (!limits_.encoding.empty()) transcoder.emplace("UTF-8", limits_.encoding, "the column's character set");
    Bytes encoded;
    for (int64_t i = 0; i < data.length; ++i) {
      if (!valid[i]) continue;
      const std::string_view text = strings[i];
      const char* why = form_fault(text, limits_);
      if (has_nul && text.contains('\0')) why = "text there cannot have a NUL character. Use a binary column.";
      if (limits_.no_final_space && text.ends_with(' ')) why = "its final space would be lost. See --trim.";
      if (std::ssize(text) < limits_.min_bytes) why = "it is shorter, and would be padded.";
      auto size = std::ssize(text);
      if (std::string_view rest = text; transcoder && std::cmp_less(count_characters(text), size)) {
        encoded.clear();
        if (transcoder->convert(rest, encoded) != Transcoder::Stop::kDone)
          why = "its character set lacks a character. Use utf8mb4.";
        if (limits_.encoding != "UCS-2") size = static_cast<int64_t>(encoded.size());
      }
      if (size > limits_.max_bytes) why = "it is too long. Make the column wider.";
      if (why != nullptr) reject(row_of(i), why);
    }
  }

  template <class Float>
  void check_floats(const arrow::ArrayData& data, const RowOf& row_of) {
    const Validity valid(data);
    const auto* values = data.GetValues<Float>(1);
    for (int64_t i = 0; limits_.finite && i < data.length; ++i) {
      if (!std::isfinite(values[i]) && valid[i])
        reject(row_of(i), "it is not finite. If it means NULL, say so with --null.");
    }
  }

  template <class T>
  void check_ticks(const arrow::ArrayData& data, const RowOf& row_of) {
    const Validity valid(data);
    const auto* values = data.GetValues<T>(1);
    if (limits_.range) {
      const auto [low, high] = *limits_.range;
      for (int64_t i = 0; i < data.length; ++i) {
        if ((values[i] < low || values[i] > high) && valid[i])
          reject(row_of(i), "it is out of range. Use another type.");
      }
    }
    if (data.type->id() != Id::TIME64 && data.type->id() != Id::TIMESTAMP) return;
    const int64_t step = ticks_per_second(*data.type) / static_cast<int64_t>(digits::kPowers[limits_.time_digits]);
    for (int64_t i = 0; step > 1 && i < data.length; ++i) {
      if (values[i] % step != 0 && valid[i])
        reject(row_of(i), "its seconds would have to be rounded. Use a type with more digits.");
    }
  }

  const HeldColumn& held_;
  const Limits& limits_;
  const arrow::ArrayData& data_;
  Batch& batch_;
};

}  // namespace

ValueChecks::ValueChecks(std::vector<HeldColumn> held, Context& context, AskServer ask)
    : held_(std::move(held)), options_{.zone = context.job().read.zone}, ask_(std::move(ask)) {
  for (HeldColumn& one : held_) {
    std::ranges::sort(one.limits.labels);
    CellRules& rules = rules_.emplace_back();
    rules.column = one.column.name;
    rules.type = one.column.type ? one.column.type : arrow::utf8();
    rules.options = &options_;
  }
}

void ValueChecks::apply(Batch& batch) const {
  for (size_t i = 0; i < held_.size() && batch.rows.count > 0; ++i) {
    const HeldColumn& held = held_[i];
    ColumnData& data = batch.rows.columns[i];
    if (held.limits.form == Form::kDuration && data->type->id() == Id::DURATION) data = as_seconds(*data);
    if (!held.column.type_is_loose) data = convert_column(data, rules_[i], batch);
    ColumnCheck(held, *data, batch).run();
    if (held.ask_server && ask_) ask_server(held.column, *data, batch);
  }
  batch.drop_rejected();
}

void ValueChecks::ask_server(const Column& column, const arrow::ArrayData& data, Batch& batch) const {
  std::vector<std::string> texts;
  std::vector<int64_t> rows;
  ColumnFormatter formatter;
  for (int64_t row = 0; const Cell& cell : formatter.format(data, 0, data.length)) {
    if (!cell.is_null() && !batch.is_rejected(row)) {
      texts.emplace_back(cell.text());
      rows.push_back(row);
    }
    ++row;
  }
  if (texts.empty()) return;
  for (const int64_t refused : ask_(column, texts))
    batch.reject(rows[refused], column.name, texts[refused],
                 fmt::format("the database does not take it as {}.", printable(column.declared)));
}

std::pair<int64_t, int64_t> four_digit_years(const arrow::DataType& type) {
  if (type.id() == Id::LIST) return four_digit_years(*type.field(0)->type());
  const int64_t per_day = type.id() == Id::DATE32 ? 1 : kSecondsPerDay * 1'000'000;
  return {-719'162 * per_day, 2'932'897 * per_day - 1};
}

std::optional<std::array<char, 16>> read_uuid(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  const bool hyphens = text.size() == 36;
  if (!hyphens && text.size() != 32) return std::nullopt;
  std::array<char, 16> bytes{};
  const char* next = text.data();
  for (size_t i = 0; i < bytes.size(); ++i, next += 2) {
    if (hyphens && i >= 4 && i <= 10 && i % 2 == 0 && *next++ != '-') return std::nullopt;
    uint8_t byte = 0;
    if (std::from_chars(next, next + 2, byte, 16).ptr != next + 2) return std::nullopt;
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace tablepub
