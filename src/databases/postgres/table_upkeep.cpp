#include "databases/postgres/table_upkeep.h"

#include <algorithm>

#include "core/text.h"

namespace tablepub::postgres {

void lock_between_readers(const Connection& connection, const Table& table, Context& context) {
  const std::string usual = connection.value("SHOW lock_timeout");
  context.wait_for("other users of " + quote(table), [&] {
    const Reply reply(
        PQexec(connection.handle(),
               fmt::format(
                   "SAVEPOINT _tablepub_lock; SET LOCAL lock_timeout = 200; LOCK TABLE {} IN ACCESS EXCLUSIVE MODE; "
                   "SET LOCAL lock_timeout = {}; RELEASE _tablepub_lock",
                   quote(table), literal(usual))
                   .c_str()),
        PQclear);
    if (PQresultStatus(reply.get()) == PGRES_COMMAND_OK) return true;
    if (field_of(reply.get(), PG_DIAG_SQLSTATE) != "55P03") connection.raise(reply.get());
    connection.run("ROLLBACK TO _tablepub_lock; RELEASE _tablepub_lock");
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    return false;
  });
}

void wait_for_older_snapshots(const Connection& connection, Context& context) {
  // Those that wait for this job would never end first.
  const auto snapshots = [&] {
    return connection.query(
        "SELECT pg_stat_clear_snapshot(); SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid) "
        "WHERE locktype = 'virtualxid' AND granted AND datname = current_database() AND backend_xmin IS NOT NULL AND "
        "usesysid IS NOT NULL "
        "AND pid <> pg_backend_pid() AND pg_backend_pid() <> ALL (pg_blocking_pids(pid))");
  };
  auto older = snapshots();
  context.wait_for("older transactions, which would see an empty table", [&] {
    std::erase_if(older, [now = snapshots()](const Row& row) { return !std::ranges::contains(now, row); });
    return older.empty();
  });
}

// Default privileges may have given the new table more than the old one has.
std::vector<std::string> same_grants(const Connection& connection, const Table& fresh, const Table& table) {
  std::vector<std::string> statements;
  for (const Row& row : connection.query(fmt::format(R"(
      WITH old AS (SELECT * FROM pg_class WHERE oid = {0}), new AS (SELECT * FROM pg_class WHERE oid = {1}),
      grants AS (
        SELECT g.*, '' AS columns FROM old, aclexplode(coalesce(relacl, acldefault('r', relowner))) g
        UNION ALL SELECT g.*, format(' (%I)', n.attname) FROM pg_attribute o, pg_attribute n, aclexplode(o.attacl) g
          WHERE o.attrelid = {0} AND n.attrelid = {1} AND lower(o.attname) = lower(n.attname))
      SELECT sql FROM (
        SELECT 1 AS step, format('ALTER TABLE %s OWNER TO %s', {2}, old.relowner::regrole) AS sql FROM old, new WHERE old.relowner <> new.relowner
        UNION SELECT 2, format('REVOKE ALL ON %s FROM %s', {2}, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
          FROM new, aclexplode(relacl) WHERE grantee <> relowner
        UNION SELECT 3, format('GRANT %s ON %s TO %s%s', string_agg(privilege_type || columns, ', '), {2},
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
          FROM grants, old WHERE grantee <> relowner GROUP BY grantee, is_grantable) s ORDER BY step, sql)",
                                                     oid_of(table), oid_of(fresh), literal(quote(fresh))))) {
    statements.push_back(row[0]);
  }
  return statements;
}

void rename_parts(const Connection& connection, const Table& table, const std::string& from, const std::string& to) {
  const auto renamed = [&](const std::string& name) {
    return fit_name(from.empty() ? to + name : replace_all(name, from, to));
  };
  for (const Row& row :
       connection.query(fmt::format("SELECT relname, CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'INDEX' END FROM "
                                    "pg_class WHERE oid IN (SELECT indexrelid FROM pg_index "
                                    "WHERE indrelid = {0} UNION SELECT objid FROM pg_depend WHERE refobjid = {0} AND "
                                    "classid = 'pg_class'::regclass) AND relkind IN ('i', 'I'{1})",
                                    oid_of(table), from.empty() ? "" : ", 'S'"))) {
    if (connection.holds(oid_of({table.schema, renamed(row[0])}) + " IS NULL"))
      connection.run(
          fmt::format("ALTER {} {} RENAME TO {}", row[1], quote(Table{table.schema, row[0]}), quote(renamed(row[0]))));
  }
  for (const Row& row : connection.query(fmt::format("SELECT conname FROM pg_constraint WHERE conrelid = {} AND "
                                                     "strpos(conname, {}) = 1 AND contype IN ('c', 'f', 'n')",
                                                     oid_of(table), literal(from.empty() ? "\x01" : from)))) {
    connection.run(
        fmt::format("ALTER TABLE {} RENAME CONSTRAINT {} TO {}", quote(table), quote(row[0]), quote(renamed(row[0]))));
  }
}

void advance_sequences(const Connection& connection, const Table& table, const Columns& columns, Context& context) {
  for (const Row& row : connection.query(fmt::format(R"(
      SELECT attname, seqrelid::regclass, has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT, USAGE')
             AND has_column_privilege(attrelid, attnum, 'SELECT'), seqstart, seqmax
      FROM pg_attribute, pg_sequence WHERE attrelid = {} AND atttypid IN (20, 21, 23, 1700) AND seqincrement > 0 AND seqrelid IN (
        SELECT objid FROM pg_depend WHERE refobjid = attrelid AND refobjsubid = attnum AND classid = 'pg_class'::regclass
        UNION SELECT refobjid FROM pg_depend JOIN pg_attrdef d ON objid = d.oid AND classid = 'pg_attrdef'::regclass
          WHERE adrelid = attrelid AND adnum = attnum))",
                                                     oid_of(table)))) {
    if (!std::ranges::contains(columns, row[0], &Column::name)) continue;
    if (row[2] == "f") {
      context.note(
          fmt::format("this user may not advance the sequence {}, so it may later give values of {} that are taken.",
                      row[1], in_quotes(row[0])));
      continue;
    }
    connection.run(
        fmt::format("SELECT setval({0}, top::bigint) FROM (SELECT least(max({1}), {4}) AS top FROM {2} HAVING max({1}) "
                    "IS NOT NULL) t "
                    "WHERE top > coalesce(pg_sequence_last_value({0}), {3} - 1)",
                    literal(row[1]), quote(row[0]), quote(table), row[3], row[4]));
  }
}

}  // namespace tablepub::postgres
