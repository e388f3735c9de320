#include "databases/postgres/catalogue.h"

#include <algorithm>

#include "core/text.h"
#include "databases/sql_dialect.h"

namespace tablepub::postgres {
namespace {

constexpr size_t kLongestName = 63;

std::string fit_length(const std::string& name) {
  return name.size() > kLongestName ? shortened_name(name, kLongestName) : name;
}

std::vector<std::string> first_column(const std::vector<Row>& rows) {
  std::vector<std::string> values;
  for (const Row& row : rows) values.push_back(row[0]);
  return values;
}

}  // namespace

std::string quote(const Table& table) {
  return (table.schema.empty() ? "" : quote(table.schema) + '.') + quote(table.name);
}

std::string oid_of(const Table& table) { return fmt::format("pg_catalog.to_regclass({})", literal(quote(table))); }

std::string fit_name(const std::string& name) {
  const bool is_systems = std::ranges::contains(std::array{"tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"}, name);
  return is_systems ? name + "_column" : fit_length(name);
}

// A name means what it says if there is such a thing; else what it would mean in SQL without quotes.
Table find_table(const Connection& connection, const std::string& given) {
  const auto parts = split_qualified_name(given);
  Table table{parts.size() > 1 ? parts[0] : "", fit_length(parts.back())};
  const bool folds = !given.contains('"');
  if (!table.schema.empty() && folds &&
      connection.holds(fmt::format("to_regnamespace({}) IS NULL AND to_regnamespace({}) IS NOT NULL",
                                   literal(quote(table.schema)), literal(quote(ascii_lower(table.schema)))))) {
    table.schema = ascii_lower(table.schema);
  }
  const auto rows = connection.query(
      fmt::format("SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = "
                  "coalesce({}, {})",
                  oid_of(table), oid_of({table.schema, folds ? ascii_lower(table.name) : table.name})));
  if (!rows.empty()) return {rows[0][0], rows[0][1]};
  if (table.schema.empty()) table.schema = connection.value("SELECT current_schema()");
  if (table.schema.empty()) fail("no schema on the search path exists. Name the table as SCHEMA.TABLE.");
  return table;
}

std::vector<Held> held_columns(const Connection& connection, const Table& table) {
  const std::string live = fmt::format("attrelid = {} AND attnum > 0 AND NOT attisdropped", oid_of(table));
  auto held = resolve_types(
      connection, "SELECT attnum AS n, atttypid AS type, atttypmod AS typmod FROM pg_attribute WHERE " + live);
  const auto rows = connection.query(
      "SELECT attname, attnotnull OR typnotnull, atthasdef OR attidentity <> '' OR typdefault IS NOT NULL, "
      "attgenerated <> '', "
      "(SELECT ' COLLATE ' || collnamespace::regnamespace || '.' || quote_ident(collname) FROM pg_collation "
      " WHERE oid = attcollation AND attcollation <> typcollation), attndims > 1 "
      "FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE " +
      live + " ORDER BY attnum");
  if (rows.size() != held.size())
    throw TransientError(fmt::format("the columns of {} have just changed.", quote(table)));
  for (size_t i = 0; i < rows.size(); ++i) {
    Column& column = held[i].column;
    // An array of several dimensions goes as the text that the server knows it by.
    if (rows[i][5] == "t") {
      column.type = arrow::utf8();
      held[i].limits = {.no_nul = true};
      held[i].ask_server = true;
    }
    column.name = rows[i][0];
    column.nullable = rows[i][1] == "f";
    column.fills_itself = rows[i][2] == "t";
    column.generated = rows[i][3] == "t";
    column.staged_as = column.declared + rows[i][4];
  }
  return held;
}

TargetState describe(const Connection& connection, const Table& table) {
  const std::string kind = connection.value("SELECT relkind FROM pg_class WHERE oid = " + oid_of(table));
  if (kind.empty()) return {};
  if (kind != "r" && kind != "p")
    fail("{} is {}. Name a table with --table.", quote(table),
         kind == "v" || kind == "m" ? "a view" : "no ordinary table");
  TargetState state{.presence = TargetState::Presence::kExists};
  for (Held& held : held_columns(connection, table)) state.columns.push_back(std::move(held.column));
  state.key = first_column(connection.query(fmt::format(
      "SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey) "
      "WHERE conrelid = {} AND contype = 'p' ORDER BY array_position(conkey, attnum)",
      oid_of(table))));
  return state;
}

std::vector<std::string> attachments(const Connection& connection, const Table& table) {
  return first_column(connection.query(fmt::format(R"(
      SELECT CASE contype WHEN 'p' THEN 'the primary key ' WHEN 'u' THEN 'the unique key ' WHEN 'f' THEN 'the foreign key '
             ELSE 'the constraint ' END || conname FROM pg_constraint WHERE conrelid = {0} AND contype NOT IN ('n', 't')
      UNION ALL SELECT 'the index ' || indexrelid::regclass FROM pg_index
        WHERE indrelid = {0} AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE conrelid = {0})
      UNION ALL SELECT 'the trigger ' || tgname FROM pg_trigger WHERE tgrelid = {0} AND NOT tgisinternal
      UNION ALL SELECT 'the rule ' || rulename FROM pg_rewrite WHERE ev_class = {0}
      UNION ALL SELECT DISTINCT 'its defaults' FROM pg_attribute WHERE attrelid = {0} AND (atthasdef OR attidentity <> '')
      UNION ALL SELECT 'its partitions' FROM pg_class WHERE oid = {0} AND relkind = 'p')",
                                                   oid_of(table))));
}

// Its grants stay, so without its policies a table would show every row to those who may see some.
std::vector<std::string> dependants(const Connection& connection, const Table& table) {
  return first_column(connection.query(fmt::format(R"(
      WITH RECURSIVE own AS (
        SELECT 'pg_class'::regclass::oid AS class, {0}::oid AS id
        UNION SELECT classid, objid FROM pg_depend JOIN own ON refclassid = class AND refobjid = id WHERE deptype IN ('a', 'i', 'P', 'S')
          AND classid <> 'pg_rewrite'::regclass)
      SELECT DISTINCT coalesce((SELECT 'the view ' || ev_class::regclass FROM pg_rewrite r
                                WHERE r.oid = objid AND classid = 'pg_rewrite'::regclass AND rulename = '_RETURN'),
                               'the ' || pg_describe_object(classid, objid, objsubid))
        FROM pg_depend JOIN own ON refclassid = class AND refobjid = id
        WHERE (deptype = 'n' AND (classid, objid) NOT IN (SELECT * FROM own)
               AND (classid, objid) NOT IN (SELECT 'pg_rewrite'::regclass::oid, oid FROM pg_rewrite WHERE ev_class = {0}))
           OR classid = 'pg_publication_rel'::regclass
      UNION ALL SELECT 'its row security' FROM pg_class WHERE oid = {0} AND relrowsecurity
      UNION ALL SELECT 'its place under ' || inhparent::regclass FROM pg_inherits WHERE inhrelid = {0})",
                                                   oid_of(table))));
}

std::vector<Catalogue::Cascade> cascades(const Connection& connection, const Table& table) {
  std::vector<Catalogue::Cascade> found;
  for (const Row& row : connection.query(fmt::format(R"(
      SELECT conname, conrelid::regclass, string_agg(format('c.%I = t.%I', c.attname, t.attname), ' AND ')
      FROM pg_constraint, unnest(conkey, confkey) k(child, parent), pg_attribute c, pg_attribute t
      WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd') AND confrelid IN (SELECT relid FROM pg_partition_tree({0}) UNION SELECT {0})
        AND (c.attrelid, c.attnum, t.attrelid, t.attnum) = (conrelid, child, confrelid, parent) GROUP BY 1, 2)",
                                                     oid_of(table)))) {
    found.push_back({row[0], row[1], row[2], row[1] == connection.value("SELECT " + oid_of(table))});
  }
  return found;
}

// A default or hash partition has rows that belong together in no way that a user could mean.
std::vector<Catalogue::Partition> partitions(const Connection& connection, const Table& table) {
  std::vector<Catalogue::Partition> found;
  for (const Row& row : connection.query(fmt::format(R"(
      SELECT relid, pg_get_partition_constraintdef(relid) FROM pg_partition_tree({}) JOIN pg_class c ON c.oid = relid
      WHERE level > 0 AND pg_get_expr(relpartbound, relid) ~ '^FOR VALUES (IN|FROM)'
        AND pg_get_partition_constraintdef(relid) NOT LIKE '%satisfies_hash_partition%'
        AND (isleaf OR EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = relid AND partstrat = 'h')))",
                                                     oid_of(table)))) {
    found.push_back({row[0], row[1]});
  }
  return found;
}

}  // namespace tablepub::postgres
