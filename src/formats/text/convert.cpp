#include "formats/text/convert.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/datum.h>
#include <arrow/type_traits.h>

#include "formats/text/column_formatter.h"
#include "formats/text/column_parser.h"
#include "formats/text/encoding.h"
#include "formats/text/json_text.h"

namespace tablepub {

std::function<std::string(int64_t)> describe_rows(const Rows& rows, int64_t position) {
  return [columns = rows.columns, position](int64_t wanted) {
    std::string json;
    for (const ColumnData& column : columns) {
      if (column) append_json(json += json.empty() ? '[' : ',', *arrow::MakeArray(column), wanted - position);
    }
    return json + ']';
  };
}

void check_utf8(const arrow::ArrayData& column, const std::string& name, Batch& batch) {
  if (column.length == 0) return;
  const Strings strings(column);
  // Valid as a whole, text can only be broken by a boundary within a character, which binary values may have.
  const std::string_view all(strings.bytes + strings.offsets[0], strings.bytes + strings.offsets[column.length]);
  if (is_text(column.type) && valid_utf8_prefix(all) == all.size()) return;
  for (int64_t row = 0; row < column.length; ++row) {
    if (valid_utf8_prefix(strings[row]) < strings[row].size())
      batch.reject(row, name, std::nullopt, "its bytes are not UTF-8 text. Use a binary column.");
  }
}

ColumnData convert_column(const ColumnData& column, const CellRules& rules, Batch& batch) {
  using Id = arrow::Type;
  const Id::type from = column->type->id();
  const Id::type to = rules.type->id();
  const bool spelled = arrow::is_primitive(from) || from == Id::STRING || from == Id::DECIMAL128;
  const bool tidied =
      (from == Id::STRING && rules.options->trim) || (spelled && from != Id::DURATION && rules.options->null_words);
  if (!tidied && column->type->Equals(*rules.type)) {
    // Equal nested types may still name their parts differently.
    return arrow::is_nested(from) ? unwrap(arrow::internal::GetArrayView(column, rules.type)) : column;
  }
  if (from == Id::NA) return null_column(rules.type, column->length);
  if ((from == Id::FLOAT && to == Id::DOUBLE && !tidied) || (from == Id::FIXED_SIZE_BINARY && to == Id::BINARY)) {
    return unwrap(arrow::compute::Cast(column, rules.type), rules.column).array();
  }
  if (from == Id::BINARY && to == Id::STRING) {
    check_utf8(*column, rules.column, batch);
    return unwrap(arrow::internal::GetArrayView(column, rules.type));
  }

  // Only text can be written in another way than ours.
  const ReadOptions few_options{.null_words = rules.options->null_words, .zone = rules.options->zone};
  const CellRules own{.column = rules.column,
                      .type = rules.type,
                      .choice = rules.choice,
                      .reading = {.mark = '.', .date_format = arrow::is_numeric(from) ? rules.reading.date_format : ""},
                      .options = &few_options};
  const auto parser = ColumnParser::make(from == Id::STRING ? rules : own, column->length);
  ColumnFormatter formatter;
  constexpr int64_t kTile = 1024;
  for (int64_t first = 0; first < column->length; first += kTile) {
    const int64_t count = std::min(kTile, column->length - first);
    parser->add(rules.options->null_words ? formatter.format(*column, first, count)
                                          : formatter.format_stored(*column, first, count));
  }
  for (Misfit& misfit : parser->misfits) {
    batch.reject(misfit.row, rules.column, std::move(misfit.value), std::move(misfit.why));
  }
  return parser->finish();
}

std::string respelled(std::string_view text, const Type& type) {
  if (has_strings(*type)) return std::string(text);
  static const ReadOptions kPlain;
  const CellRules rules{.type = type, .choice = Choice::kUser, .reading = {.mark = '.'}, .options = &kPlain};
  Bytes padded;
  padded.append(text);
  const auto parser = ColumnParser::make(rules, 1);
  parser->add(std::array{Cell{padded.data(), static_cast<uint32_t>(text.size())}});
  return value_text(*parser->finish(), 0).value_or(std::string(text));
}

ColumnData parse_constant(std::string_view text, const CellRules& rules, std::string_view subject) {
  Batch batch;
  batch.rows.count = 1;
  ColumnData value = convert_column(single_text(text), rules, batch);
  if (!batch.bad.empty()) wrong_usage("{}: {}", subject, batch.bad[0].why);
  return value;
}

}  // namespace tablepub
