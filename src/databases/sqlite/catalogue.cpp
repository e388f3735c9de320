#include "databases/sqlite/catalogue.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/text.h"
#include "databases/sqlite/type_map.h"

namespace tablepub::sqlite {
namespace {

// Adds "WHAT: why" if the statement no longer compiles.
void try_compiling(const Connection& connection, const std::string& sql, const std::string& what,
                   Database::Faults& faults) {
  try {
    std::ignore = connection.prepare(sql);
  } catch (const Error& error) {
    faults[{fmt::format("{} would break ({})", what, error.what()), ""}] = 1;
  }
}

// Where the declaration says nothing, new values must be of the old ones' kind, or 1 and '1' would be two keys.
void suggest_type(const Connection& connection, const std::string& table, Column& column) {
  const std::string kind = connection.value(
      fmt::format("SELECT typeof({0}) FROM {1} WHERE {0} IS NOT NULL LIMIT 1", quote(column.name), quote(table)));
  const bool named_text = std::ranges::contains(std::array{"json", "string", "uuid"}, ascii_lower(column.declared));
  column.type = kind == "integer"              ? arrow::int64()
                : kind == "real"               ? arrow::float64()
                : kind == "text" || named_text ? arrow::utf8()
                                               : nullptr;
  column.type_is_loose = true;
}

// SQLite enforces foreign keys only on request, and then it also cascades. So they are checked here instead.
void check_foreign_keys(const Connection& connection, const std::string& child, Database::Faults& faults) {
  const bool has_rowid = connection.value("SELECT wr FROM pragma_table_list(?1)", std::array{child}) == "0";
  try {
    for (const Row& key : connection.query(R"(SELECT id, "table", group_concat("from", ', '),
        group_concat(format('quote("%w")', "from"), ' || '', '' || ') FROM pragma_foreign_key_list(?1) GROUP BY id)",
                                           std::array{child})) {
      const std::string value =
          has_rowid ? fmt::format("(SELECT {} FROM {} WHERE _rowid_ = _tablepub.\"rowid\")", key[3], quote(child))
                    : "'?'";
      for (const Row& row : connection.query(
               fmt::format("SELECT {}, count(*) FROM pragma_foreign_key_check(?1) _tablepub WHERE fkid = {} GROUP BY 1",
                           value, key[0]),
               std::array{child})) {
        faults[{fmt::format("the foreign key {}({}) would point to nothing in {}", child, key[2], key[1]), row[0]}] =
            std::stoll(row[1]);
      }
    }
  } catch (const Error& error) {
    if (!std::string_view(error.what()).contains("mismatch")) throw;
    faults[{fmt::format("a foreign key of {} would lose the key it refers to", child), ""}] = 1;
  }
}

}  // namespace

TargetState describe(const Connection& connection, const std::string& table) {
  const std::array name = {table};
  const std::string kind = connection.value(
      "SELECT type FROM pragma_table_list(?1) WHERE schema = 'main' OR name = '_tablepub_stage'", name);
  if (kind.empty()) return {};
  if (kind == "view") fail("{} is a view. Name a table with --table.", in_quotes(table));
  TargetState state{.presence = TargetState::Presence::kExists};
  std::map<int, size_t> key;
  const bool strict = is_strict(connection, table);
  for (const Row& row : connection.query("SELECT name, type, \"notnull\", dflt_value IS NOT NULL, pk, hidden FROM "
                                         "pragma_table_xinfo(?1) WHERE hidden <> 1",
                                         name)) {
    Column column{.name = row[0],
                  .nullable = row[2] == "0" && row[4] == "0",
                  .fills_itself = row[3] == "1",
                  .generated = row[5] != "0",
                  .declared = strict && equals_ignoring_case(row[1], "any") ? "" : row[1]};
    const char* collation = nullptr;
    sqlite3_table_column_metadata(connection.handle(), nullptr, table.c_str(), row[0].c_str(), nullptr, &collation,
                                  nullptr, nullptr, nullptr);
    column.staged_as = fmt::format("{} COLLATE {}", column.declared.empty() ? "" : quote(column.declared),
                                   quote(collation == nullptr ? "BINARY" : collation));
    read_declaration(column);
    if (!column.type) suggest_type(connection, table, column);
    if (row[4] != "0") key[std::stoi(row[4])] = state.columns.size();
    state.columns.push_back(std::move(column));
  }
  for (const auto& [order, column] : key) state.key.push_back(state.columns[column].name);
  // A primary key without an index of its own is the rowid.
  if (key.size() == 1 && connection.query("SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'", name).empty()) {
    state.columns[key.begin()->second].fills_itself = true;
  }
  return state;
}

bool is_strict(const Connection& connection, const std::string& table) {
  return connection.value("SELECT \"strict\" FROM pragma_table_list(?1)", std::array{table}) == "1";
}

std::string create_statement(const Connection& connection, const std::string& table) {
  return connection.value("SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?1 COLLATE NOCASE",
                          std::array{table});
}

std::vector<std::string> attachments(const Connection& connection, const std::string& table) {
  std::vector<std::string> found;
  for (const Row& row : connection.query(R"(
      SELECT 'the primary key (' || group_concat(name, ', ') || ')' FROM pragma_table_info(?1) WHERE pk > 0 GROUP BY NULL
      UNION ALL SELECT 'a unique key (' || (SELECT group_concat(name, ', ') FROM pragma_index_info(i.name)) || ')'
        FROM pragma_index_list(?1) i WHERE origin = 'u'
      UNION ALL SELECT 'its checks' FROM sqlite_schema WHERE name = ?1 COLLATE NOCASE AND (sql LIKE '%check (%' OR sql LIKE '%check(%')
      UNION ALL SELECT 'its defaults' FROM pragma_table_info(?1) WHERE dflt_value IS NOT NULL GROUP BY NULL
      UNION ALL SELECT 'its module' FROM pragma_table_list(?1) WHERE type = 'virtual'
      UNION ALL SELECT DISTINCT 'a foreign key to ' || "table" FROM pragma_foreign_key_list(?1)
      UNION ALL SELECT 'the ' || type || ' ' || name FROM sqlite_schema
        WHERE type IN ('index', 'trigger') AND sql IS NOT NULL AND tbl_name = ?1 COLLATE NOCASE)",
                                         std::array{table})) {
    found.push_back(row[0]);
  }
  return found;
}

Database::Faults faults_around(const Connection& connection, const std::string& table, bool rows_go, bool table_goes) {
  Database::Faults faults;
  const std::array name = {table};
  for (const Row& row : connection.query(R"(
      SELECT DISTINCT t.name, t.name = ?1 COLLATE NOCASE FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
      WHERE t.type = 'table' AND (t.name = ?1 COLLATE NOCASE OR k."table" = ?1 COLLATE NOCASE))",
                                         name)) {
    if (row[1] == "1" || rows_go) check_foreign_keys(connection, row[0], faults);
  }
  if (!table_goes) return faults;
  // By default SQLite takes the quoted name of a column that has gone for a string.
  sqlite3_db_config(connection.handle(), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  for (const Row& row : connection.query("SELECT name FROM sqlite_schema WHERE type = 'view'")) {
    try_compiling(connection, "SELECT * FROM " + quote(row[0]), "the view " + row[0], faults);
  }
  for (const Row& row :
       connection.query("SELECT DISTINCT tbl_name, (SELECT name FROM pragma_table_info(tbl_name)) FROM sqlite_schema "
                        "WHERE type = 'trigger' AND tbl_name <> ?1 COLLATE NOCASE",
                        name)) {
    for (const char* sql : {"INSERT INTO {0} DEFAULT VALUES", "DELETE FROM {0}", "UPDATE {0} SET {1} = {1}"}) {
      try_compiling(connection, fmt::format(fmt::runtime(sql), quote(row[0]), quote(row[1])), "a trigger on " + row[0],
                    faults);
    }
  }
  sqlite3_db_config(connection.handle(), SQLITE_DBCONFIG_DQS_DML, 1, nullptr);
  return faults;
}

}  // namespace tablepub::sqlite
