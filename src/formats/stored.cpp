#include "formats/stored.h"

#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/datum.h>

#include <ranges>

#include "core/text.h"
#include "core/text_builder.h"
#include "formats/read_ahead.h"
#include "formats/text/column_formatter.h"
#include "formats/text/convert.h"

namespace tablepub {
namespace {

using Id = arrow::Type;

// The same nested type, with other types inside it.
Type with_parts(const Type& type, const std::function<Type(const Type&)>& change) {
  const auto changed = [&](const auto& field) { return field->WithType(change(field->type())); };
  switch (type->id()) {
    case Id::LIST:
    case Id::LARGE_LIST: return arrow::list(changed(type->field(0)));
    case Id::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(changed(type->field(0)),
                                    static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case Id::MAP: return unwrap(arrow::MapType::Make(changed(type->field(0))));
    case Id::STRUCT:
      return arrow::struct_(type->fields() | std::views::transform(changed) | std::ranges::to<std::vector>());
    default: return type;
  }
}

Type key_of(const Type& map) { return static_cast<const arrow::MapType&>(*map).key_type(); }

void check_nested_text(const arrow::ArrayData& data, const std::string& column, const Batch& batch) {
  for (const ColumnData& child : data.child_data) check_nested_text(*child, column, batch);
  if (!is_text(data.type)) return;
  Batch parts;
  parts.rows.count = data.length;
  check_utf8(data, column, parts);
  if (!parts.bad.empty())
    throw Error({.file = batch.origins.file(), .column = column}, "a nested value's bytes are not UTF-8 text.");
}

void convert(const FileRequest& request, Batch& batch) {
  batch.original = describe_rows(batch.rows, batch.origins.position(0));
  for (size_t i = 0; i < request.items.size(); ++i) {
    ColumnData& column = batch.rows.columns[i];
    if (!column) continue;
    const CellRules& rules = *request.items[i].rules;
    if (const Type plain = plain_type(column->type); !plain->Equals(column->type))
      column = unwrap(arrow::compute::Cast(column, plain), rules.column).array();
    if (is_text(column->type)) check_utf8(*column, rules.column, batch);
    for (const ColumnData& child : column->child_data) check_nested_text(*child, rules.column, batch);
    column = convert_column(column, rules, batch);
  }
}

ColumnData as_stored(ColumnData column, const Type& type, const std::string& name) {
  if (column->type->Equals(type)) return column;
  if (is_text(type)) {
    ColumnFormatter formatter;
    TextBuilder text;
    for (const Cell& cell : formatter.format(*column, 0, column->length))
      cell.is_null() ? text.add_null() : text.add(cell.text());
    return text.finish();
  }
  if (type->num_fields() == 0) return unwrap(arrow::compute::Cast(column, type), name).array();
  if (column->type->id() == Id::FIXED_SIZE_LIST)
    column = unwrap(arrow::compute::Cast(column, arrow::list(column->type->field(0))), name).array();
  column = column->Copy();
  column->type = type;
  for (int i = 0; i < type->num_fields(); ++i)
    column->child_data[i] = as_stored(column->child_data[i], type->field(i)->type(), name);
  return column;
}

}  // namespace

Type plain_type(const Type& type) {
  switch (type->id()) {
    case Id::DICTIONARY: return plain_type(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Id::LARGE_STRING:
    case Id::STRING_VIEW: return arrow::utf8();
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW: return arrow::binary();
    case Id::HALF_FLOAT: return arrow::float32();
    case Id::DATE64: return arrow::date32();
    case Id::DECIMAL32:
    case Id::DECIMAL64: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
      return arrow::decimal128(decimal.precision(), decimal.scale());
    }
    default: return with_parts(type, plain_type);
  }
}

std::function<Work()> read_stored(const InputFile& file, FileRequest request, Consumer consume, Context& context,
                                  std::function<std::optional<Batch>()> decode) {
  const auto batches = std::make_shared<ReadAhead>(context.workers(), context.row_budget() / 12, std::move(decode));
  const auto job = std::make_shared<std::pair<FileRequest, Consumer>>(std::move(request), std::move(consume));
  return [batches, job, name = file.name, next_row = int64_t{1}]() mutable -> Work {
    auto decoded = batches->next();
    if (!decoded) return nullptr;
    decoded->origins = Origins(name, /*counts_lines=*/false);
    decoded->origins.add(0, std::exchange(next_row, next_row + decoded->rows.count));
    return [job, batch = std::move(*decoded)]() mutable {
      convert(job->first, batch);
      return job->second(std::move(batch));
    };
  };
}

StoredTypes::StoredTypes(const Columns& columns, std::string_view format, Type (*stored)(const Type&))
    : columns_(columns) {
  for (Column& column : columns_) {
    const std::function<Type(const Type&)> change = [&](const Type& type) {
      if (type->id() == Id::FIXED_SIZE_LIST) return change(arrow::list(type->field(0)));
      const Type own = type->id() == Id::LIST || type->id() == Id::STRUCT ? type : stored(type);
      if ((is_text(own) && !is_text(type) && type->id() != Id::NA) || type->id() == Id::DURATION) {
        notes_.push_back(fmt::format("{} has no {} type, so those values of column {} are written as {}.", format,
                                     type_name(type), in_quotes(column.name), type_name(own)));
      }
      if (type->id() == Id::MAP && is_text(key_of(own)) && !is_text(key_of(type)))
        notes_.push_back(
            fmt::format("the keys of {}'s maps are text, also in column {}.", format, in_quotes(column.name)));
      return with_parts(own, change);
    };
    column.type = change(column.type);
  }
}

Rows StoredTypes::convert(Rows rows) const {
  for (size_t i = 0; i < columns_.size(); ++i)
    rows.columns[i] = as_stored(std::move(rows.columns[i]), columns_[i].type, columns_[i].name);
  return rows;
}

}  // namespace tablepub
