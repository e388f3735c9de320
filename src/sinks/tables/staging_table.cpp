#include "sinks/tables/staging_table.h"

#include <arrow/type_traits.h>

#include <algorithm>
#include <numeric>

#include "core/text.h"
#include "formats/text/column_formatter.h"

namespace tablepub {

StagingTable::StagingTable(Database& database, const std::string& table, const Plan& plan, Receipt& receipt)
    : database_(database),
      table_(database.quote(table)),
      on_conflict_(database.on_conflict(table)),
      plan_(plan),
      receipt_(receipt),
      all_columns_(plan.columns.size()) {
  std::ranges::iota(all_columns_, 0);
  std::vector<std::string> definitions = {"_tablepub_row INTEGER PRIMARY KEY"};
  for (const Column& column : plan.columns) definitions.push_back(database.define_staged(column, table));
  database.execute(fmt::format("CREATE TEMP TABLE _tablepub_stage ({})", join(definitions)));
  loader_ = database.load("_tablepub_stage", plan.columns);
  receipt_.statements.emplace_back("INSERT INTO _tablepub_stage -- the input's rows, in a temporary table");
}

Finish StagingTable::prepare(Batch& batch) {
  Finish load = loader_->prepare(batch);
  return [this, load = std::move(load), origins = batch.origins, count = batch.rows.count]() mutable {
    origins_.emplace_back(rows_, std::move(origins));
    rows_ += count;
    load();
  };
}

Receipt StagingTable::finish() {
  loader_.reset();
  const int64_t rows = plan_.action == Mode::kMerge ? merge() : overwrite_partitions();
  database_.execute("DROP TABLE _tablepub_stage");
  return {.rows = rows};
}

std::string StagingTable::each(std::span<const size_t> columns, const char* pattern, std::string_view separator) const {
  std::vector<std::string> parts;
  for (const size_t column : columns)
    parts.push_back(fmt::format(fmt::runtime(pattern), database_.quote(plan_.columns[column].name)));
  return join(parts, separator);
}

std::string StagingTable::held_value(size_t column) const {
  return database_.respell("t." + database_.quote(plan_.columns[column].name), plan_.columns[column].type);
}

std::string StagingTable::same_values(std::span<const size_t> columns, const char* comparison) const {
  std::vector<std::string> parts;
  for (const size_t column : columns)
    parts.push_back(
        fmt::format("s.{} {} {}", database_.quote(plan_.columns[column].name), comparison, held_value(column)));
  return join(parts, " AND ");
}

Place StagingTable::place_of(int64_t staged_row) const {
  const auto& [before, origins] =
      *std::prev(std::ranges::lower_bound(origins_, staged_row, {}, [](const auto& batch) { return batch.first; }));
  return origins.place(staged_row - before - 1);
}

int64_t StagingTable::apply(const std::string& sql) {
  receipt_.statements.push_back(sql);
  try {
    return database_.execute(sql);
  } catch (const ConstraintError& whole) {
    // Halves are applied until one row is left. The job fails anyway, so what goes in does not matter.
    std::string why = refusal(whole);
    int64_t low = 1;
    for (int64_t high = rows_; low < high;) {
      const int64_t middle = std::midpoint(low, high);
      try {
        database_.execute(
            replace_all(sql, "s._tablepub_row > 0", fmt::format("s._tablepub_row BETWEEN {} AND {}", low, middle)));
        low = middle + 1;
      } catch (const ConstraintError& error) {
        why = refusal(error);
        high = middle;
      } catch (const Error&) {
        throw whole;  // A trigger has ended the transaction, and the staged rows with it.
      }
    }
    throw Error(place_of(low), why);
  }
}

void StagingTable::refuse_repeated_keys(const std::string& key) {
  try {
    database_.execute(fmt::format("CREATE UNIQUE INDEX _tablepub_stage_key ON _tablepub_stage ({})", key));
  } catch (const ConstraintError&) {
    const auto row =
        database_
            .query(fmt::format("SELECT min(_tablepub_row), max(_tablepub_row), {0} FROM _tablepub_stage GROUP BY {0} "
                               "HAVING count(*) > 1 ORDER BY 2 LIMIT 1",
                               key))
            .at(0);
    Place place = place_of(std::stoll(row[1]));
    place.value = join(std::span(row).subspan(2));
    throw Error(place, fmt::format("duplicate key ({}): it is also in {}. A merge takes one row for each key.", key,
                                   place_of(std::stoll(row[0])).describe()));
  }
}

int64_t StagingTable::merge() {
  refuse_repeated_keys(each(plan_.key, "{0}", ", "));
  // A row that the table has under another spelling of its key is still that row.
  if (const std::string same_value = same_values(plan_.key, "=");
      same_value != each(plan_.key, "s.{0} = t.{0}", " AND ")) {
    database_.execute(fmt::format("UPDATE _tablepub_stage AS s SET {} FROM {} t WHERE {}",
                                  each(plan_.key, "{0} = t.{0}", ", "), table_, same_value));
  }
  const std::string same_key = each(plan_.key, "t.{0} = s.{0}", " AND ");
  std::vector<size_t> others = all_columns_;
  std::erase_if(others, [&](size_t column) { return std::ranges::contains(plan_.key, column); });
  const int64_t matched = std::stoll(database_.query(fmt::format(
      "SELECT count(DISTINCT s._tablepub_row) FROM _tablepub_stage s JOIN {} t ON {}", table_, same_key))[0][0]);
  if (!others.empty() && matched > 0) {
    const int64_t updated =
        apply(fmt::format("UPDATE{} {} AS t SET {} FROM _tablepub_stage s WHERE {} AND s._tablepub_row > 0",
                          on_conflict_, table_, each(others, "{0} = s.{0}", ", "), same_key));
    if (updated > matched)
      fail("--key does not tell the table's rows apart: {} match {} of the input. Name more columns.",
           counted(updated, "row"), matched);
    if (updated < matched) return updated;
  }
  return matched +
         apply(fmt::format("INSERT{} INTO {} ({}) SELECT {} FROM _tablepub_stage s LEFT JOIN {} t ON {} WHERE {} AND "
                           "s._tablepub_row > 0 ORDER BY s._tablepub_row",
                           on_conflict_, table_, each(all_columns_, "{0}", ", "), each(all_columns_, "s.{0}", ", "),
                           table_, same_key, each(std::span(plan_.key).first(1), "t.{0} IS NULL", "")));
}

int64_t StagingTable::overwrite_partitions() {
  std::vector<std::string> values;
  std::string condition;
  if (rows_ > 0) {
    const std::string columns = each(plan_.partitions, "{0}", ", ");
    database_.execute(fmt::format("CREATE INDEX _tablepub_stage_key ON _tablepub_stage ({})", columns));
    condition = fmt::format("EXISTS (SELECT 1 FROM _tablepub_stage s WHERE {})", same_values(plan_.partitions, "IS"));
  }
  // With no rows to go by, --partition says what to clear.
  for (size_t i = 0; rows_ == 0 && i < plan_.partitions.size(); ++i) {
    if (!plan_.partition_values[i]) continue;
    const std::string text = value_text(*plan_.partition_values[i], 0).value_or("");
    const auto id = plan_.partition_values[i]->type->id();
    const bool is_literal = id == arrow::Type::BOOL || arrow::is_integer(id);
    if (!is_literal) values.push_back(text);
    condition += fmt::format("{}{} = {}", condition.empty() ? "" : " AND ", held_value(plan_.partitions[i]),
                             is_literal ? text : "?");
  }
  if (condition.empty()) return 0;
  receipt_.rows_replaced = database_.execute(
      receipt_.statements.emplace_back(fmt::format("DELETE FROM {} AS t WHERE {}", table_, condition)), values);
  receipt_.replaces_data = receipt_.rows_replaced > 0;
  return apply(fmt::format("INSERT{} INTO {} ({}) SELECT {} FROM _tablepub_stage s WHERE s._tablepub_row > 0",
                           on_conflict_, table_, each(all_columns_, "{0}", ", "), each(all_columns_, "s.{0}", ", ")));
}

}  // namespace tablepub
