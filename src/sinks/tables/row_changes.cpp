#include "sinks/tables/row_changes.h"

#include <algorithm>
#include <numeric>

#include "core/text.h"

namespace tablepub {

RowChanges::RowChanges(Database& database, const Table& table, const Plan& plan, Receipt& receipt)
    : database_(database),
      dialect_(database.dialect()),
      table_(table),
      name_(database.quote(table)),
      plan_(plan),
      receipt_(receipt),
      all_columns_(plan.columns.size()) {
  std::ranges::iota(all_columns_, 0);
}

std::string RowChanges::each(std::span<const size_t> columns, const std::string& pattern,
                             std::string_view separator) const {
  std::vector<std::string> parts;
  for (const size_t column : columns)
    parts.push_back(fmt::format(fmt::runtime(pattern), database_.quote(plan_.columns[column].name)));
  return join(parts, separator);
}

std::string RowChanges::held_value(size_t column) const {
  return database_.respell("t." + database_.quote(plan_.columns[column].name), plan_.columns[column].type);
}

int64_t RowChanges::apply(StagingTable& staged, const std::function<std::string(const std::string&)>& make) {
  receipt_.statements.push_back(replace_all(replace_all(make("\x01"), " AND \x01", ""), " WHERE \x01", ""));
  return staged.apply(make);
}

void RowChanges::run_delete(const std::string& sql, const std::string& condition) {
  for (const Catalogue::Cascade& key : database_.cascades(table_)) {
    if (key.within_table && condition == "1 = 1") continue;
    if (database_
            .query(fmt::format("SELECT 1 FROM (SELECT * FROM {} t WHERE {}) t JOIN {} c ON {} LIMIT 1", name_,
                               condition, key.table, key.condition))
            .empty())
      continue;
    fail("deleting the old rows would also delete or change rows of {}, through its foreign key {}. Use --mode merge.",
         key.table, key.name);
  }
  try {
    receipt_.rows_replaced =
        receipt_.rows_replaced.value_or(0) + database_.execute(receipt_.statements.emplace_back(sql));
  } catch (const ConstraintError& error) {
    throw Error({.file = name_, .detail = error.detail},
                fmt::format("its old rows cannot be deleted: {}. Use --mode merge.", error.what()));
  }
  receipt_.replaces_data = receipt_.rows_replaced > 0;
}

// TRUNCATE would show an empty table to older snapshots, or commit by itself.
void RowChanges::delete_all() { run_delete("DELETE FROM " + name_, "1 = 1"); }

void RowChanges::delete_joined(const std::string& source, const std::string& condition) {
  run_delete(fmt::format(fmt::runtime(dialect_.delete_joined), name_, source, condition),
             fmt::format("EXISTS (SELECT 1 FROM {} s WHERE {})", source, condition));
}

void RowChanges::delete_partitions(StagingTable& staged, std::span<const size_t> columns) {
  if (columns.empty()) return delete_own_partitions(staged);
  std::vector<std::string> values;
  std::vector<std::string> equal;
  std::vector<std::string> equal_or_null;
  for (const size_t column : columns) {
    const std::string name = database_.quote(plan_.columns[column].name);
    const std::string exact = is_text(plan_.columns[column].type) ? dialect_.exact_text : "{0}";
    values.push_back(fmt::format(fmt::runtime(exact + " AS {0}"), name));
    equal.push_back(fmt::format("s.{} = {}", name, fmt::format(fmt::runtime(exact), held_value(column))));
    equal_or_null.push_back(fmt::format("({0} OR (s.{1} IS NULL AND t.{1} IS NULL))", equal.back(), name));
  }
  const std::string distinct = fmt::format("SELECT DISTINCT {} FROM {}", join(values), staged.name());
  if (dialect_.indexes_staging)
    database_.execute(fmt::format("CREATE INDEX _tablepub_key ON {} ({})", staged.name(), each(columns, "{0}")));
  delete_joined(dialect_.indexes_staging ? staged.name() : '(' + distinct + ')', join(equal, " AND "));
  // This comparison is slow, so it is kept to the partitions that need it.
  const std::string with_nulls = fmt::format("{} WHERE {}", distinct, each(columns, "{0} IS NULL", " OR "));
  if (!database_.query(with_nulls + " LIMIT 1").empty())
    delete_joined('(' + with_nulls + ')', join(equal_or_null, " AND "));
}

void RowChanges::delete_own_partitions(StagingTable& staged) {
  const auto partitions = database_.partitions(table_);
  std::string cases;
  for (size_t i = 0; i < partitions.size(); ++i) cases += fmt::format(" WHEN {} THEN {}", partitions[i].condition, i);
  for (const auto& row : database_.query(fmt::format("SELECT CASE{} END, min({}) FROM {} GROUP BY 1 ORDER BY 2", cases,
                                                     StagingTable::kNumber, staged.name()))) {
    if (row[0].empty()) {
      throw Error(staged.place_of(std::stoll(row[1])),
                  "the table has no range or list partition for this row. Add one, or say what a partition is with "
                  "--partition-by.");
    }
    const std::string& condition = partitions[std::stoul(row[0])].condition;
    run_delete(fmt::format("DELETE FROM {} WHERE {}", name_, condition), condition);
  }
}

std::string RowChanges::insert_from(const StagingTable& staged) const {
  return fmt::format("INSERT{} INTO {} ({}){} SELECT {} FROM {} s", database_.on_conflict(table_), name_,
                     each(all_columns_, "{0}"), dialect_.before_select, each(all_columns_, "s.{0}"), staged.name());
}

int64_t RowChanges::insert(StagingTable& staged, bool keep_order) {
  return apply(staged, [start = insert_from(staged), keep_order](const std::string& some) {
    return fmt::format("{} WHERE {}{}", start, some,
                       keep_order ? fmt::format(" ORDER BY s.{}", StagingTable::kNumber) : "");
  });
}

void RowChanges::refuse_repeated_keys(StagingTable& staged) {
  const std::string key = each(plan_.key, "{0}");
  if (dialect_.indexes_staging)
    database_.execute(fmt::format("CREATE INDEX _tablepub_key ON {} ({})", staged.name(), key));
  const auto rows = database_.query(
      fmt::format("SELECT min({0}), max({0}), {1} FROM {2} GROUP BY {1} HAVING count(*) > 1 ORDER BY 2 LIMIT 1",
                  StagingTable::kNumber, key, staged.name()));
  if (rows.empty()) return;
  Place place = staged.place_of(std::stoll(rows[0][1]));
  place.value = join(std::span(rows[0]).subspan(2));
  throw Error(place, fmt::format("duplicate key ({}): it is also in {}. A merge takes one row for each key.", key,
                                 staged.place_of(std::stoll(rows[0][0])).describe()));
}

int64_t RowChanges::merge(StagingTable& staged) {
  refuse_repeated_keys(staged);
  const std::string same_key = each(plan_.key, "s.{0} = t.{0}", " AND ");
  std::vector<std::string> same_value;
  for (const size_t column : plan_.key)
    same_value.push_back(fmt::format("s.{} = {}", database_.quote(plan_.columns[column].name), held_value(column)));
  // A row that the table has under another spelling of its key is still that row.
  if (join(same_value, " AND ") != same_key) {
    database_.execute(fmt::format("UPDATE {} AS s SET {} FROM {} t WHERE {}", staged.name(),
                                  each(plan_.key, "{0} = t.{0}"), name_, join(same_value, " AND ")));
  }
  std::vector<size_t> others = all_columns_;
  std::erase_if(others, [&](size_t column) { return std::ranges::contains(plan_.key, column); });
  const std::string inserts = fmt::format("{} LEFT JOIN {} t ON {} WHERE {}", insert_from(staged), name_, same_key,
                                          each(std::span(plan_.key).first(1), "t.{0} IS NULL"));
  const auto insert_rest = [&] {
    return apply(staged, [&](const std::string& some) {
      return fmt::format("{} AND {} ORDER BY s.{}", inserts, some, StagingTable::kNumber);
    });
  };
  const auto counts = database_
                          .query(fmt::format("SELECT count(DISTINCT s.{}), count(*) FROM {} s JOIN {} t ON {}",
                                             StagingTable::kNumber, staged.name(), name_, same_key))
                          .at(0);
  const int64_t matched = std::stoll(counts[0]);
  if (counts[0] != counts[1]) {
    fail("--key does not tell the table's rows apart: {} match {} of the input. Name more columns.",
         counted(std::stoll(counts[1]), "row"), matched);
  }
  const int64_t updated = others.empty() || matched == 0 ? matched : apply(staged, [&](const std::string& some) {
    return fmt::format(fmt::runtime(dialect_.update_joined), name_, staged.name(), same_key + " AND " + some,
                       each(others, dialect_.assignment), database_.on_conflict(table_));
  });
  return updated + (matched == staged.rows() ? 0 : insert_rest());
}

}  // namespace tablepub
