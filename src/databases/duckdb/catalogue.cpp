#include "databases/duckdb/catalogue.h"

#include <algorithm>

#include "core/text.h"
#include "databases/duckdb/reader.h"
#include "databases/duckdb/type_map.h"
#include "databases/sql_dialect.h"

namespace tablepub::duckdb {
namespace {

std::string quote(std::string_view name) { return enclosed(name, '"'); }
std::string literal(std::string_view text) { return enclosed(text, '\''); }

}  // namespace

std::string quote(const Table& table) { return quote(table.schema) + '.' + quote(table.name); }

std::string is(const Table& table, const char* name) {
  return fmt::format("database_name = current_database() AND lower(schema_name) = lower({}) AND lower({}) = lower({})",
                     literal(table.schema), name, literal(table.name));
}

std::vector<HeldColumn> held_columns(const Connection& connection, const Table& table) {
  std::vector<HeldColumn> all;
  for (const Column& column : read(connection, fmt::format("SELECT * FROM {} LIMIT 0", quote(table)))->columns()) {
    all.push_back(read_declaration(column.declared, column.type));
    all.back().column.name = column.name;
  }
  return all;
}

TargetState describe(const Connection& connection, const Table& table) {
  if (!connection.query("SELECT 1 FROM duckdb_views() WHERE " + is(table, "view_name")).empty())
    fail("{} is a view. Name a table with --table.", quote(table));
  const auto create = connection.query("SELECT sql FROM duckdb_tables() WHERE " + is(table));
  if (create.empty()) return {};
  TargetState state{.presence = TargetState::Presence::kExists};
  const auto rows = connection.query(fmt::format(
      "SELECT is_nullable, column_default FROM duckdb_columns() WHERE {} ORDER BY column_index", is(table)));
  for (HeldColumn& held : held_columns(connection, table)) {
    const Row& row = rows.at(state.columns.size());
    Column& column = state.columns.emplace_back(std::move(held.column));
    column.nullable = row[0] == "true";
    column.fills_itself = !row[1].empty();
    // The catalogue gives a generated column's expression as its default.
    column.generated = column.fills_itself &&
                       std::ranges::any_of(std::array{column.name, quote(column.name)}, [&](const std::string& name) {
                         return create[0][0].contains(fmt::format("{} {} GENERATED ALWAYS", name, column.declared));
                       });
  }
  for (const Row& row : connection.query("SELECT unnest(constraint_column_names) FROM duckdb_constraints() WHERE "
                                         "constraint_type = 'PRIMARY KEY' AND " +
                                         is(table)))
    state.key.push_back(row[0]);
  return state;
}

std::vector<std::string> attachments(const Connection& connection, const Table& table) {
  std::vector<std::string> found;
  for (const Row& row :
       connection.query(fmt::format("SELECT 'the ' || lower(constraint_type) || ' (' || "
                                    "array_to_string(constraint_column_names, ', ') || ')' FROM duckdb_constraints() "
                                    "WHERE constraint_type <> 'NOT NULL' AND {0} UNION ALL SELECT 'the index ' || "
                                    "index_name FROM duckdb_indexes() WHERE {0}",
                                    is(table)))) {
    found.push_back(row[0]);
  }
  return found;
}

Catalogue::Faults broken_views(const Connection& connection) {
  Catalogue::Faults faults;
  for (const Row& view : connection.query("SELECT schema_name, view_name FROM duckdb_views() WHERE NOT internal AND "
                                          "database_name = current_database()")) {
    try {
      connection.prepare("SELECT * FROM " + quote(Table{view[0], view[1]}), [](Owned&, bool) {});
    } catch (const Error&) {
      faults[{fmt::format("the view {} would break", view[1]), ""}] = 1;
    }
  }
  return faults;
}

// A sequence cannot be set, only drawn from.
void advance_sequences(const Connection& connection, const Table& table, const Columns& columns, Context& context) {
  constexpr int64_t kMostDraws = 100'000'000;
  for (const Row& row : connection.query(
           "SELECT column_name, column_default FROM duckdb_columns() WHERE regexp_full_match(column_default, "
           "'nextval\\(''[^'']*''\\)') AND data_type LIKE '%INT%' AND " +
           is(table))) {
    if (!std::ranges::contains(columns, row[0], &Column::name)) continue;
    const std::string behind = connection.query(
        fmt::format("SELECT (SELECT max({}) FROM {})::HUGEINT - {}", quote(row[0]), quote(table), row[1]))[0][0];
    const int64_t draws = behind.empty() ? 0 : to_number<int64_t>(behind).value_or(INT64_MAX);
    if (draws > kMostDraws) {
      context.note(fmt::format(
          "the sequence of column {} is too far behind to advance, so it may later give values that are taken.",
          in_quotes(row[0])));
    } else if (draws > 0) {
      connection.query(fmt::format("SELECT max({}) FROM range({})", row[1], draws));
    }
  }
}

}  // namespace tablepub::duckdb
