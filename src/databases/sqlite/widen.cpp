#include "databases/sqlite/widen.h"

#include <array>

#include "core/names.h"
#include "core/text.h"
#include "databases/sqlite/catalogue.h"
#include "databases/sqlite/type_map.h"

namespace tablepub::sqlite {
namespace {

// Words, quoted names, strings and punctuation, without spaces and comments.
std::vector<std::string_view> tokens_of(std::string_view sql) {
  std::vector<std::string_view> tokens;
  const auto is_word = [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '$' || static_cast<uint8_t>(c) > 127;
  };
  const auto after = [&](std::string_view end, size_t from) {
    return std::min(sql.find(end, from), sql.size() - end.size()) + end.size();
  };
  while (!sql.empty()) {
    size_t size = 1;
    const bool comment = sql.starts_with("--") || sql.starts_with("/*");
    if (comment) {
      size = after(sql[0] == '-' ? "\n" : "*/", 2);
    } else if (sql[0] == '[') {
      size = after("]", 1);
    } else if (std::string_view("\"'`").contains(sql[0])) {
      for (size = 0; size < sql.size() && sql[size] == sql[0];) size = after(sql.substr(0, 1), size + 1);
    } else if (is_word(sql[0])) {
      size = std::ranges::find_if_not(sql, is_word) - sql.begin();
    }
    if (!comment && static_cast<uint8_t>(sql[0]) > ' ') tokens.push_back(sql.substr(0, size));
    sql.remove_prefix(size);
  }
  return tokens;
}

// The CREATE TABLE statement with another type for its nth column. Columns come before table constraints.
std::string with_type(std::string sql, size_t position, const Column& old, const std::string& declared) {
  const auto tokens = tokens_of(sql);
  int depth = 0;
  for (size_t i = 0, seen = 0; i + 2 < tokens.size(); ++i) {
    depth += tokens[i] == "(" ? 1 : tokens[i] == ")" ? -1 : 0;
    if (depth != 1 || (tokens[i] != "(" && tokens[i] != ",") || seen++ != position) continue;
    const size_t at = tokens[i + 2].data() - sql.data();
    if (equals_ignoring_case(sql.substr(at, old.declared.size()), old.declared))
      return sql.replace(at, old.declared.size(), declared);
  }
  fail("cannot widen column {}: its definition has an unusual form. Change it with --pre-sql.", in_quotes(old.name));
}

// The old value as the new column must hold it. Fails if one would change.
std::string carried_value(const Connection& connection, const std::string& table, const Column& old,
                          const std::string& declared) {
  std::string name = quote(old.name);
  if (old.type->id() == arrow::Type::BOOL)
    return fmt::format("CASE {0} WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE {0} END", name);
  if (declared != "REAL" && converts_text(declared)) return name;
  const std::string changed =
      connection.value(fmt::format("SELECT {0} FROM {1} WHERE typeof({0}) IN ('integer', 'real') AND {0} <> "
                                   "CAST(CAST({0} AS {2}) AS NUMERIC) LIMIT 1",
                                   name, quote(table), declared == "REAL" ? "REAL" : "TEXT"));
  if (!changed.empty())
    fail("cannot widen column {} to {}: its value {} would change. Give another type with --type.", in_quotes(old.name),
         declared, changed);
  return name;
}

}  // namespace

std::vector<std::string> widen_columns(const Connection& connection, const std::string& table, const Columns& columns) {
  const Columns old_columns = describe(connection, table).columns;
  const NameIndex widened(names_of(columns));
  std::string create = create_statement(connection, table);
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (size_t i = 0; i < old_columns.size(); ++i) {
    const Column& old = old_columns[i];
    if (old.generated) continue;
    values.push_back(names.emplace_back(quote(old.name)));
    if (const auto position = widened.find(old.name)) {
      const std::string declared = declare(columns[*position].type, is_strict(connection, table));
      create = with_type(create, i, old, declared);
      values.back() =
          respelling(carried_value(connection, table, old, declared), columns[*position].type) + " AS " + names.back();
    }
  }
  // Other things may refer to rowids, such as a full-text index.
  const std::array name = {table};
  const bool hidden_rowid = connection.value("SELECT wr FROM pragma_table_list(?1)", name) == "0" &&
                            !NameIndex(names_of(old_columns)).find("_rowid_");
  if (hidden_rowid) {
    names.insert(names.begin(), "_rowid_");
    values.insert(values.begin(), "_rowid_ AS _tablepub_rowid");
  }

  std::vector<std::string> statements = {
      fmt::format("CREATE TEMP TABLE _tablepub_old AS SELECT {} FROM {}", join(values), quote(table)),
      "DROP TABLE " + quote(table), create,
      fmt::format("INSERT INTO {} ({}) SELECT * FROM _tablepub_old", quote(table), join(names)),
      "DROP TABLE _tablepub_old"};
  for (const Row& row :
       connection.query("SELECT sql FROM sqlite_schema WHERE type IN ('index', 'trigger') AND sql IS NOT NULL "
                        "AND tbl_name = ?1 COLLATE NOCASE",
                        name)) {
    statements.push_back(row[0]);
  }
  if (!create_statement(connection, "sqlite_sequence").empty()) {
    for (const Row& row :
         connection.query("SELECT quote(name), seq + 0 FROM sqlite_sequence WHERE name = ?1 COLLATE NOCASE", name)) {
      statements.push_back("DELETE FROM sqlite_sequence WHERE name = " + row[0]);
      statements.push_back(fmt::format("INSERT INTO sqlite_sequence VALUES ({}, {})", row[0], row[1]));
    }
  }
  for (const std::string& sql : statements) connection.query(sql);
  return statements;
}

}  // namespace tablepub::sqlite
