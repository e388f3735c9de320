#include "databases/database.h"

#include "core/text.h"

namespace tablepub {

std::string Database::quote(std::string_view name) const {
  const std::string mark(1, dialect().quote);
  return mark + replace_all(name, mark, mark + mark) + mark;
}

std::string Database::quote(const Table& table) const {
  return (table.schema.empty() ? "" : quote(table.schema) + '.') + quote(table.name);
}

std::string Database::literal(std::string_view text) const { return enclosed(text, '\''); }

Database::Statements Database::comments(const Table& table, const Columns& columns) const {
  Statements statements;
  for (const Column& column : columns) {
    if (!column.comment.empty() && inline_comment(column).empty())
      statements.push_back(
          fmt::format("COMMENT ON COLUMN {}.{} IS {}", quote(table), quote(column.name), literal(column.comment)));
  }
  return statements;
}

Database::Statements Database::switch_in(const Table& fresh, const Table& table, bool exists) {
  Statements statements;
  if (exists) change_table(table, statements.emplace_back("DROP TABLE " + quote(table)));
  execute(statements.emplace_back(fmt::format("ALTER TABLE {} RENAME TO {}", quote(fresh), quote(table.name))));
  return statements;
}

void Database::refuse_rounding(const Table& table, const Column& column, const std::string& type, const char* differs) {
  if (column.type->id() != arrow::Type::DOUBLE) return;
  const std::string condition = fmt::format(fmt::runtime(differs), quote(column.name), type, column.declared);
  const auto rows =
      query(fmt::format("SELECT {} FROM {} WHERE {} LIMIT 1", quote(column.name), quote(table), condition));
  if (rows.empty()) return;
  throw Error({.file = quote(table), .column = column.name, .value = rows[0][0]},
              fmt::format("it would change if the column were widened to {}. Give another type with --type.", type));
}

Table Database::create_staging(const std::string& definitions) {
  execute(fmt::format("CREATE TEMPORARY TABLE {} ({})", kStagingName, definitions));
  return {.name = kStagingName};
}

bool Database::provide(const Table& table, const std::string& definitions, bool now) {
  if (now) execute(fmt::format("CREATE TABLE IF NOT EXISTS {} ({})", quote(table), definitions));
  return true;
}

}  // namespace tablepub
