#include "sinks/tables/staging_table.h"

#include <numeric>

#include "core/text.h"

namespace tablepub {
namespace {

// A row's number is its file's number, and below that its line.
constexpr int kLineBits = 40;

ColumnData number_rows(const Batch& batch) {
  std::vector<int64_t> numbers(batch.rows.count);
  for (int64_t row = 0; row < batch.rows.count; ++row)
    numbers[row] = (batch.origins.file_number << kLineBits) + batch.origins.position(row);
  return arrow::ArrayData::Make(arrow::int64(), batch.rows.count,
                                {nullptr, arrow::Buffer::FromVector(std::move(numbers))}, 0);
}

}  // namespace

StagingTable::StagingTable(Database& database, const Table& target, const Columns& columns) : database_(database) {
  Columns staged = columns;
  staged.push_back({.name = kNumber, .type = arrow::int64()});
  std::vector<std::string> definitions;
  for (const Column& column : staged) {
    definitions.push_back(database.quote(column.name) + ' ' +
                          (column.staged_as.empty() ? database.declare(column, target, 0) : column.staged_as));
  }
  const Table table = database.create_staging(join(definitions));
  name_ = database.quote(table);
  loader_ = database.load(table, staged, /*fresh=*/false);
}

Finish StagingTable::prepare(Batch& batch) {
  batch.rows.columns.push_back(number_rows(batch));
  Finish load = loader_->prepare(batch);
  batch.rows.columns.pop_back();
  return [this, load = std::move(load), file = batch.origins.without_rows()]() mutable {
    files_.try_emplace(file.file_number, file);
    load();
  };
}

Receipt StagingTable::finish() {
  rows_ = loader_->finish().rows;
  loader_.reset();
  return {.rows = rows_};
}

Place StagingTable::place_of(int64_t number) const {
  return files_.at(number >> kLineBits).place_at(number & ((int64_t{1} << kLineBits) - 1));
}

int64_t StagingTable::apply(const std::function<std::string(const std::string&)>& make) {
  if (rows_ == 0) return 0;
  // Returns the refusal, if there is one.
  int64_t matched = 0;
  const auto attempt = [&](const std::string& condition) -> std::optional<ConstraintError> {
    database_.savepoint("_tablepub_apply");
    try {
      matched = database_.execute(make(condition));
      return std::nullopt;
    } catch (const ConstraintError& error) {
      try {
        database_.roll_back_to("_tablepub_apply");
      } catch (const Error&) {
        throw error.at({.file = "the input"});  // A trigger has ended the transaction, and the staged rows with it.
      }
      return error;
    }
  };
  auto refusal = attempt("1 = 1");
  if (!refusal) return matched;
  // Halves are applied until one row is left. The job fails anyway, so what goes in does not matter.
  const auto between = [](int64_t low, int64_t high) {
    return fmt::format("s.{} BETWEEN {} AND {}", kNumber, low, high);
  };
  for (int64_t low = 0, high = INT64_MAX;;) {
    const auto ends =
        database_
            .query(fmt::format("SELECT min({0}), max({0}) FROM {1} s WHERE {2}", kNumber, name_, between(low, high)))
            .at(0);
    low = std::stoll(ends[0]);
    high = std::stoll(ends[1]);
    if (low == high) throw attempt(between(low, high)).value_or(*refusal).at(place_of(low));
    const int64_t middle = std::midpoint(low, high);
    if (auto own = attempt(between(low, middle))) {
      refusal = std::move(own);
      high = middle;
    } else {
      low = middle + 1;
    }
  }
}

}  // namespace tablepub
