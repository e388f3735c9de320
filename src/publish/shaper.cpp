#include "publish/shaper.h"

#include <arrow/array/builder_binary.h>

#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "formats/text/calendar.h"
#include "formats/text/column_formatter.h"
#include "formats/text/convert.h"

namespace tablepub {
namespace {

using Kind = Input::Origin::Kind;

void check_limits(const Column& column, const arrow::ArrayData& data, Batch& batch) {
  const Validity valid(data);
  for (int64_t row = 0; !column.nullable && !valid.all() && row < data.length; ++row) {
    if (!valid[row])
      batch.reject(
          row, column.name, std::nullopt,
          "it is empty, but the column is NOT NULL or a key. Fill it in, or set such rows aside with --max-rejects.");
  }
  if (column.max_characters == 0 || !is_text(data.type)) return;
  const Strings strings(data);
  for (int64_t row = 0; row < data.length; ++row) {
    const std::string_view text = strings[row];
    if (std::ssize(text) > column.max_characters && std::cmp_greater(count_characters(text), column.max_characters)) {
      batch.reject(row, column.name, std::string(text),
                   fmt::format("it is longer than the column, {}, allows. Make the column wider.", column.declared));
    }
  }
}

}  // namespace

Shaper::Shaper(const Input& input, Plan& plan, const Job& job) : plan_(plan), options_{.zone = job.read.zone} {
  for (size_t i = 0; i < plan.columns.size(); ++i) {
    Step& step = steps_.emplace_back();
    step.rules.column = plan.columns[i].name;
    step.rules.type = plan.columns[i].type;
    step.rules.options = &options_;
    const auto from = plan.inputs[i];
    if (!from) continue;
    const Input::Origin& origin = *(step.origin = &input.origins[*from]);
    const Type& own_type = input.columns[*from].type;
    if (origin.choice == Choice::kUser) step.rules.choice = Choice::kUser;
    step.read = wanted_.size();
    if (origin.kind == Kind::kDatePart) {
      wanted_.push_back({origin.column, origin.date_type, origin.choice});
    } else if (origin.kind == Kind::kConstant) {
      step.constant = parse_constant(
          origin.text, step.rules,
          fmt::format("the value {} for column {}", in_quotes(origin.text), in_quotes(step.rules.column)));
    } else if (origin.kind == Kind::kSource && origin.choice == Choice::kUser) {
      // The values must fit the given type first, and then the target's.
      wanted_.push_back({origin.column, own_type, Choice::kUser});
    } else if (origin.kind == Kind::kSource) {
      wanted_.push_back({origin.column, step.rules.type, plan.type_is_held[i] ? Choice::kTarget : origin.choice});
    }
  }
  plan.partition_values.resize(plan.partitions.size());
  const NameIndex index(names_of(plan.columns));
  for (const auto& [name, text] : job.output.partition) {
    const size_t column = index.require(name, "--partition");
    plan.partition_values[std::ranges::find(plan.partitions, column) - plan.partitions.begin()] =
        parse_constant(text, steps_[column].rules, fmt::format("--partition {}={}", printable(name), printable(text)));
  }
}

// As Iceberg spells them: 2024, 2024-01, 2024-01-31 and 2024-01-31-09.
ColumnData Shaper::date_parts(const Step& step, Batch& batch) const {
  constexpr std::array<size_t, 5> kSizes = {0, 4, 7, 10, 13};
  const arrow::ArrayData& dates = *batch.rows.columns[step.read];
  const Validity valid(dates);
  WallClock clock(dates, options_.zone, "--partition-by", step.origin->text);
  arrow::StringBuilder parts;
  for (int64_t row = 0; row < dates.length; ++row) {
    auto text = valid[row] ? wall_text(clock[row]) : std::nullopt;
    if (valid[row] && !text)
      batch.reject(row, step.origin->text, value_text(dates, row), "a date partition needs a year from 1 to 9999.");
    if (text) (*text)[10] = '-';
    check(text ? parts.Append(std::string_view(*text).substr(0, kSizes[static_cast<size_t>(step.origin->unit)]))
               : parts.AppendNull());
  }
  return unwrap(parts.Finish())->data();
}

ColumnData Shaper::make_column(const Step& step, Batch& batch) const {
  if (step.origin == nullptr) return null_column(step.rules.type, batch.rows.count);
  switch (step.origin->kind) {
    case Kind::kConstant: return repeat_value(step.constant, batch.rows.count);
    case Kind::kFileName:
      return convert_column(repeat_value(single_text(batch.origins.file()), batch.rows.count), step.rules, batch);
    case Kind::kDatePart: return convert_column(date_parts(step, batch), step.rules, batch);
    case Kind::kSource: break;
  }
  return convert_column(batch.rows.columns[step.read], step.rules, batch);
}

void Shaper::check_partition(size_t column, const arrow::ArrayData& value, Batch& batch) const {
  const std::string named = value_text(value, 0).value_or("");
  ColumnFormatter formatter;
  const auto cells = formatter.format(*batch.rows.columns[column], 0, batch.rows.count);
  for (int64_t row = 0; row < batch.rows.count; ++row) {
    if (!cells[row].is_null() && cells[row].text() == named) continue;
    batch.reject(row, plan_.columns[column].name, value_text(*batch.rows.columns[column], row),
                 fmt::format("the row is not of the partition that --partition names, {}. To write each row to its "
                             "own, use --partition-by.",
                             in_quotes(named)));
  }
}

void Shaper::shape(Batch& batch) const {
  std::vector<ColumnData> columns;
  columns.reserve(steps_.size());
  for (size_t i = 0; i < steps_.size(); ++i)
    check_limits(plan_.columns[i], *columns.emplace_back(make_column(steps_[i], batch)), batch);
  batch.rows.columns = std::move(columns);
  for (size_t i = 0; i < plan_.partitions.size(); ++i) {
    if (plan_.partition_values[i]) check_partition(plan_.partitions[i], *plan_.partition_values[i], batch);
  }
  batch.drop_rejected();
}

}  // namespace tablepub
