#include "databases/postgres/postgres_database.h"

#include <deque>

#include "core/text.h"
#include "core/url.h"
#include "databases/postgres/loader.h"
#include "databases/postgres/reader.h"
#include "databases/postgres/table_upkeep.h"

namespace tablepub {
namespace {

using postgres::oid_of;

std::string lock_key(const std::string& name) { return fmt::format("x'{}'::bigint", hash_of("tablepub " + name)); }

class PostgresDatabase : public Database {
 public:
  PostgresDatabase(std::string location, Context& context) : location_(std::move(location)), context_(context) {}

  std::string name() const override { return without_secrets(location_); }

  const SqlDialect& dialect() const override {
    static const SqlDialect kDialect{.max_columns = 1600,
                                     .fit_name = postgres::fit_name,
                                     .builds_aside = true,
                                     .before_select = " OVERRIDING SYSTEM VALUE"};
    return kDialect;
  }

  void begin_reading() override {
    connection_.emplace(location_, context_).run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  }

  Table begin_writing(const std::string& table) override {
    start_writing(connection_.emplace(location_, context_));
    target_ = find_table(table);
    // An earlier attempt's sessions may not have noticed that their client is gone.
    execute(
        fmt::format("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND "
                    "(classid::bigint << 32 | objid::bigint) = {} AND pid <> pg_backend_pid()",
                    lock_key(context_.run().id)));
    context_.wait_for("another job on " + quote(target_), [&] {
      return connection_->holds(fmt::format("pg_try_advisory_xact_lock({})", lock_key(quote(target_))));
    });
    return target_;
  }

  int64_t execute(const std::string& sql) override { return connection_->execute(sql); }
  std::vector<Row> query(const std::string& sql) override { return connection_->query(sql); }
  std::unique_ptr<QueryResult> read(const std::string& sql) override { return postgres::read(*connection_, sql); }

  // EXECUTE takes any statements but those that end a transaction.
  void run_script(const std::string& sql) override {
    try {
      execute("DO " + literal(fmt::format("BEGIN EXECUTE {}; END", literal(sql))));
    } catch (const Error& error) {
      if (std::string_view(error.what()).contains("EXECUTE of transaction")) fail("{}", kNoTransactionControl);
      throw;
    }
  }

  void commit() override {
    // A transaction that has failed answers COMMIT with ROLLBACK, and no error.
    if (std::string_view(PQcmdStatus(connection_->run("COMMIT").get())) != "COMMIT")
      fail("{} has rolled the job back.", name());
  }

  std::string transaction_id() override {
    return value(fmt::format("SELECT txid_current() || ' ' || {}", kServerStart));
  }

  std::optional<bool> has_committed(const std::string& transaction) override {
    const auto parts = split(transaction, ' ');
    const std::string status = value(fmt::format(
        "SELECT CASE WHEN {0} >= txid_current() THEN 'aborted' ELSE txid_status({0}) END", std::stoll(parts.at(0))));
    if (status == "aborted") return false;
    // After a crash, the id of a transaction that left no trace is given to another.
    return status == "committed" && value(fmt::format("SELECT {}", kServerStart)) == parts.at(1) ? std::optional(true)
                                                                                                 : std::nullopt;
  }

  Table find_table(const std::string& given) override { return postgres::find_table(*connection_, given); }
  bool exists(const Table& table) override { return connection_->holds(oid_of(table) + " IS NOT NULL"); }
  TargetState describe(const Table& table) override { return postgres::describe(*connection_, table); }
  std::vector<std::string> attachments(const Table& table) override {
    return postgres::attachments(*connection_, table);
  }
  std::vector<std::string> dependants(const Table& table, std::span<const std::string> /*lost*/) override {
    return postgres::dependants(*connection_, table);
  }
  std::vector<Cascade> cascades(const Table& table) override { return postgres::cascades(*connection_, table); }
  std::vector<Partition> partitions(const Table& table) override { return postgres::partitions(*connection_, table); }

  std::map<std::string, std::string> column_comments(const Table& table) override {
    std::map<std::string, std::string> comments;
    for (const Row& row :
         query("SELECT attname, col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = " + oid_of(table)))
      comments[row[0]] = row[1];
    return comments;
  }

  std::string literal(std::string_view text) const override { return postgres::literal(text); }
  std::string declare(const Column& column, const Table& /*table*/, size_t /*key_parts*/) override {
    return postgres::declare(column);
  }

  Statements widen(const Table& table, const Columns& columns) override {
    std::vector<std::string> changes;
    bool rewrites = false;
    for (const Column& column : columns) {
      const std::string type = postgres::declare(column);
      refuse_rounding(table, column, type, "CAST(CAST({0} AS {1}) AS {2}) <> {0}");
      rewrites |= !column.declared.starts_with("character varying");
      changes.push_back(fmt::format("ALTER COLUMN {0} TYPE {1} USING {0}::{1}", quote(column.name), type));
    }
    if (rewrites) postgres::wait_for_older_snapshots(*connection_, context_);
    const std::string sql = fmt::format("ALTER TABLE {} {}", quote(table), join(changes));
    change_table(table, sql);
    return {sql};
  }

  void change_table(const Table& table, const std::string& sql) override {
    postgres::lock_between_readers(*connection_, table, context_);
    execute(sql);
  }

  // A session parses on one core, so a large new table is loaded through several. They can see it only if it is
  // committed.
  bool builds_apart() override {
    constexpr int64_t kLargeInput = 8 << 20;
    const Job& job = context_.job();
    if (context_.progress().bytes_total < kLargeInput || context_.workers().size() < 2 || job.dry_run ||
        job.output.keep_order || !job.output.key.empty() || !job.output.pre_sql.empty() || !job.output.ddl.empty() ||
        connection_->holds("EXISTS (SELECT FROM pg_publication)")) {
      return false;
    }
    try {
      while (std::ssize(helpers_) < std::min(context_.workers().size(), 4)) helpers_.emplace_back(location_, context_);
    } catch (const TransientError&) {
      helpers_.clear();
    }
    return !helpers_.empty();
  }

  void drop_apart(const Table& table, bool giving_up) override {
    helpers_.clear();
    if (giving_up) connection_.reset();
    postgres::Connection(location_, context_, /*interruptible=*/false)
        .run("SET LOCAL lock_timeout = 3000; DROP TABLE IF EXISTS " + quote(table));
  }

  void drop_leftovers(const Table& prefix) override {
    for (const Row& row : query(fmt::format("SELECT tablename FROM pg_tables WHERE schemaname = {} AND "
                                            "strpos(tablename, {}) = 1 AND pg_has_role(tableowner, 'USAGE')",
                                            literal(prefix.schema), literal(prefix.name)))) {
      postgres::Connection(location_, context_).run("DROP TABLE IF EXISTS " + quote(Table{prefix.schema, row[0]}));
    }
  }

  void execute_aside(const std::string& sql) override {
    if (!helpers_.empty()) {
      helpers_[0].run(sql);
      return;
    }
    // A named key's index needs its name while the old table's still has it.
    if (ascii_lower(sql).contains("constraint")) postgres::rename_parts(*connection_, target_, "", "_tablepub_old_");
    execute(sql);
  }

  Statements switch_in(const Table& fresh, const Table& table, bool exists) override {
    for (const postgres::Connection& helper : helpers_) helper.run("COMMIT");
    Statements statements = postgres::same_grants(*connection_, fresh, table);
    for (const std::string& sql : statements) execute(sql);
    // A dry run has no reason to stop readers.
    if (context_.job().dry_run && context_.job().output.post_sql.empty()) {
      statements.push_back("DROP TABLE " + quote(table));
      statements.push_back(fmt::format("ALTER TABLE {} RENAME TO {}", quote(fresh), quote(table.name)));
      return statements;
    }
    std::ranges::move(Database::switch_in(fresh, table, exists), std::back_inserter(statements));
    postgres::rename_parts(*connection_, table, fresh.name, table.name);
    return statements;
  }

  Table create_staging(const std::string& definitions) override {
    // The joins that follow are over the whole input, and compiling them takes longer than it saves.
    execute(
        "SELECT set_config('work_mem', '64MB', true) FROM pg_settings WHERE name = 'work_mem' AND setting::int < "
        "65536; SET LOCAL jit = off");
    const std::string& schema = context_.job().output.staging_schema;
    const Table table = schema.empty() ? Table{"pg_temp", kStagingName}
                                       : Table{schema, kStagingName + '_' + hash_of(context_.run().id)};
    execute(fmt::format("CREATE {}TABLE {} ({})", schema.empty() ? "" : "UNLOGGED ", quote(table), definitions));
    return table;
  }

  bool provide(const Table& table, const std::string& definitions, bool now) override {
    if (!exists(table)) {
      if (!connection_->holds(fmt::format("has_schema_privilege(to_regnamespace({}), 'CREATE') IS NOT FALSE",
                                          literal(quote(table.schema)))))
        return false;
      if (!now) return true;
      // Two jobs that make it at once would clash, even with IF NOT EXISTS.
      execute(fmt::format("SELECT pg_advisory_xact_lock({})", lock_key(quote(table))));
      Database::provide(table, definitions, now);
    }
    return connection_->holds(
        fmt::format("has_table_privilege({0}, 'SELECT') AND has_table_privilege({0}, 'INSERT')", oid_of(table)));
  }

  // COPY skips rules, is refused under row security, and tells no line for what triggers and foreign keys refuse.
  bool loads_directly(const Table& table) override {
    const auto row =
        query(fmt::format("SELECT relhasrules OR row_security_active(oid), EXISTS (SELECT FROM pg_trigger WHERE tgtype "
                          "& 4 <> 0 AND tgrelid IN "
                          "(SELECT relid FROM pg_partition_tree(c.oid) UNION SELECT c.oid)), "
                          "has_database_privilege(current_database(), 'TEMP') FROM pg_class c WHERE oid = {}",
                          oid_of(table)))
            .at(0);
    return row[0] == "f" && (row[1] == "f" || (row[2] == "f" && context_.job().output.staging_schema.empty()));
  }

  std::unique_ptr<Stager> load(const Table& table, const Columns& columns, bool fresh) override {
    postgres::LoadPlaces places{.location = location_};
    for (const postgres::Connection& helper : helpers_) start_writing(*places.connections.emplace_back(&helper));
    if (helpers_.empty()) places.connections = {&*connection_};
    const bool frozen =
        fresh && helpers_.empty() && connection_->holds("relkind = 'r' FROM pg_class WHERE oid = " + oid_of(table));
    return postgres::make_loader(places, table, columns, frozen, context_);
  }

  void after_load(const Table& table, const Columns& columns) override {
    postgres::advance_sequences(*connection_, table, columns, context_);
  }
  void check_deferred() override { execute("SET CONSTRAINTS ALL IMMEDIATE"); }

 private:
  // With keepalives the server drops the locks of a client that has vanished. The shared lock tells the job's sessions.
  void start_writing(const postgres::Connection& connection) const {
    connection.run(
        fmt::format("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL tcp_keepalives_idle = 30; SET LOCAL "
                    "tcp_keepalives_interval = 10; "
                    "SET LOCAL tcp_keepalives_count = 3; SELECT set_config('synchronous_commit', 'on', true) WHERE "
                    "current_setting('synchronous_commit') = 'off'; "
                    "SELECT set_config(name, '1000', true) FROM pg_settings WHERE name = "
                    "'client_connection_check_interval' AND version() LIKE '%linux%'; "
                    "SELECT pg_advisory_xact_lock_shared({})",
                    lock_key(context_.run().id)));
  }

  static constexpr const char* kServerStart = "extract(epoch FROM pg_postmaster_start_time())";

  std::string location_;
  Context& context_;
  std::optional<postgres::Connection> connection_;
  std::deque<postgres::Connection> helpers_;
  Table target_;
};

}  // namespace

std::unique_ptr<Database> open_postgres(const std::string& location, Context& context) {
  return std::make_unique<PostgresDatabase>(location, context);
}

}  // namespace tablepub
