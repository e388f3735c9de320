#include "databases/mysql/catalogue.h"

#include <algorithm>

#include "core/text.h"
#include "databases/sql_dialect.h"

namespace tablepub::mysql {
namespace {

std::string is(const Table& table, const char* schema = "table_schema", const char* name = "table_name") {
  // The second test is for servers whose catalogue ignores case, although their tables do not.
  return fmt::format("{0} = {1} AND {2} = {3} AND (@@lower_case_table_names <> 0 OR CAST({2} AS BINARY) = {3})", schema,
                     literal(table.schema), name, literal(table.name));
}

void add_first_column(Connection& connection, const std::string& sql, std::vector<std::string>& to) {
  for (const Row& row : connection.query(sql)) to.push_back(row[0]);
}

}  // namespace

std::string fit_name(const std::string& name) {
  constexpr size_t kLongest = 64;
  // Names are utf8mb3, which lacks the characters of four bytes.
  std::string fitted;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool too_wide = static_cast<uint8_t>(name[i]) >= 0xF0;
    fitted += too_wide ? '_' : name[i];
    i += too_wide ? 3 : 0;
  }
  if (fitted != name) fitted += '_' + hash_of(name).substr(0, 8);
  return count_characters(fitted) > kLongest ? shortened_name(fitted, kLongest) : fitted;
}

Table find_table(Connection& connection, const std::string& given) {
  const auto parts = split_qualified_name(given);
  Table table{parts.size() > 1 ? parts[0] : connection.value("SELECT DATABASE()"), fit_name(parts.back())};
  if (table.schema.empty()) wrong_usage("name a database in the URL, or the table as DATABASE.TABLE.");
  if (connection.value("SELECT @@lower_case_table_names") == "1")
    table = {ascii_lower(table.schema), ascii_lower(table.name)};
  return table;
}

std::string kind_of(Connection& connection, const Table& table) {
  return connection.value("SELECT table_type FROM information_schema.tables WHERE " + is(table));
}

std::vector<Held> held_columns(Connection& connection, const Table& table) {
  std::vector<Held> all;
  for (const Row& row : connection.query("SHOW FULL COLUMNS FROM " + quote(table))) {
    Held& held = all.emplace_back(read_declaration(row[1], row[2]));
    const std::string extra = ascii_lower(row[6]);

    held.column.name = row[0];
    held.column.nullable = row[3] == "YES";
    held.column.generated = extra.contains(" generated");
    held.column.fills_itself = extra.contains("auto_increment") || !row[5].empty();
    held.column.comment = row[8];
    if (row[1].starts_with("timestamp")) held.column.staged_as += " NULL";
  }
  return all;
}

TargetState describe(Connection& connection, const Table& table) {
  const std::string kind = kind_of(connection, table);
  if (kind.empty()) return {};
  if (kind.contains("VIEW")) fail("{} is a view. Name a table with --table.", quote(table));
  TargetState state{.presence = TargetState::Presence::kExists};
  // SHOW COLUMNS does not tell the default '' from none.
  std::vector<std::string> defaulted;
  add_first_column(connection,
                   "SELECT column_name FROM information_schema.columns WHERE column_default <> 'NULL' AND " + is(table),
                   defaulted);
  for (Held& held : held_columns(connection, table)) {
    held.column.fills_itself |= std::ranges::contains(defaulted, held.column.name);
    state.columns.push_back(std::move(held.column));
  }
  add_first_column(connection,
                   fmt::format("SELECT column_name FROM information_schema.statistics WHERE {} AND index_name = "
                               "'PRIMARY' ORDER BY seq_in_index",
                               is(table)),
                   state.key);
  return state;
}

void require_transactions(Connection& connection, const Table& table) {
  const std::string engine = connection.value(
      "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine) WHERE transactions "
      "<> 'YES' AND " +
      is(table));
  if (!engine.empty())
    fail(
        "{} is a {} table, in which a failed job could not be undone. Change its engine to InnoDB, or use --mode "
        "replace.",
        quote(table), engine);
}

std::vector<std::string> attachments(Connection& connection, const Table& table) {
  std::vector<std::string> found;
  for (const std::string& sql :
       {"SELECT DISTINCT IF(index_name = 'PRIMARY', 'the primary key', CONCAT('the index ', index_name)) FROM "
        "information_schema.statistics WHERE " +
            is(table),
        "SELECT CONCAT('the constraint ', constraint_name) FROM information_schema.table_constraints WHERE "
        "constraint_type IN ('FOREIGN KEY', 'CHECK') AND " +
            is(table),
        "SELECT CONCAT('the trigger ', trigger_name) FROM information_schema.triggers WHERE " +
            is(table, "event_object_schema", "event_object_table"),
        "SELECT DISTINCT 'its defaults' FROM information_schema.columns WHERE (column_default <> 'NULL' OR extra <> "
        "'') AND " +
            is(table),
        "SELECT DISTINCT 'its partitions' FROM information_schema.partitions WHERE partition_name IS NOT NULL AND " +
            is(table)}) {
    add_first_column(connection, sql, found);
  }
  return found;
}

// Foreign keys would follow the old table through its renaming. Views go by name, so they need only their columns.
std::vector<std::string> dependants(Connection& connection, const Table& table, std::span<const std::string> lost) {
  std::vector<std::string> found;
  add_first_column(
      connection,
      fmt::format("SELECT CONCAT('the foreign key ', constraint_name, ' of ', table_name) FROM "
                  "information_schema.referential_constraints "
                  "WHERE {} AND NOT ({})",
                  is(table, "unique_constraint_schema", "referenced_table_name"), is(table, "constraint_schema")),
      found);
  if (lost.empty()) return found;
  for (const Row& view : connection.query(fmt::format(
           "SELECT table_name, view_definition FROM information_schema.views WHERE LOCATE({}, view_definition)",
           literal(quote(table))))) {
    const auto needed =
        std::ranges::find_if(lost, [&](const std::string& name) { return view[1].contains("`." + quote(name)); });
    if (needed != lost.end())
      found.push_back(fmt::format("the view {}, which has column {}", view[0], in_quotes(*needed)));
  }
  return found;
}

std::vector<Catalogue::Cascade> cascades(Connection& connection, const Table& table) {
  std::vector<Catalogue::Cascade> found;
  for (const Row& key : connection.query(
           "SELECT constraint_name, constraint_schema, table_name FROM information_schema.referential_constraints "
           "WHERE delete_rule NOT IN ('RESTRICT', 'NO ACTION') AND " +
           is(table, "unique_constraint_schema", "referenced_table_name"))) {
    const Table child{key[1], key[2]};
    std::vector<std::string> pairs;
    for (const Row& row : connection.query(
             fmt::format("SELECT column_name, referenced_column_name FROM information_schema.key_column_usage "
                         "WHERE {} AND constraint_name = {} AND referenced_column_name IS NOT NULL",
                         is(child), literal(key[0])))) {
      pairs.push_back(fmt::format("c.{} = t.{}", quote(row[0]), quote(row[1])));
    }
    found.push_back({key[0], quote(child), join(pairs, " AND "), quote(child) == quote(table)});
  }
  return found;
}

// One that ends at MAXVALUE or is the DEFAULT takes whatever the others leave, as do those of a hash.
std::vector<Catalogue::Partition> partitions(Connection& connection, const Table& table) {
  std::vector<Catalogue::Partition> found;
  std::string below;
  for (const Row& row : connection.query(
           fmt::format("SELECT DISTINCT partition_name, partition_method, partition_expression, partition_description, "
                       "partition_ordinal_position FROM information_schema.partitions WHERE {} ORDER BY 5",
                       is(table)))) {
    const std::string& values = row[3];
    if (values.contains("MAXVALUE") || values == "DEFAULT") continue;
    if (row[1].starts_with("LIST")) found.push_back({row[0], fmt::format("({}) IN ({})", row[2], values)});
    if (!row[1].starts_with("RANGE")) continue;
    found.push_back({row[0], fmt::format("({}) < ({}){}", row[2], values, below)});
    below = fmt::format(" AND ({}) >= ({})", row[2], values);
  }
  return found;
}

std::string column_attributes(Connection& connection, const Table& table, const Column& column) {
  const std::string create = connection.query("SHOW CREATE TABLE " + quote(table)).at(0).at(1);
  const std::string start = fmt::format("\n  {} {}", quote(column.name), column.declared);
  const size_t at = create.find(start);
  if (at == std::string::npos)
    fail("cannot widen column {}: its definition has an unusual form. Change it with --pre-sql.",
         in_quotes(column.name));
  std::string rest = create.substr(at + start.size(), create.find('\n', at + start.size()) - at - start.size());
  if (rest.ends_with(',')) rest.pop_back();
  return rest;
}

}  // namespace tablepub::mysql
