#include "databases/mysql/mysql_database.h"

#include <mysqld_error.h>

#include "core/text.h"
#include "core/url.h"
#include "databases/mysql/loader.h"
#include "databases/mysql/reader.h"

namespace tablepub {
namespace {

using mysql::ServerError;

bool is_denial(const ServerError& error) {
  return error.code == ER_TABLEACCESS_DENIED_ERROR || error.code == ER_DBACCESS_DENIED_ERROR ||
         error.code == ER_COLUMNACCESS_DENIED_ERROR;
}

// Each statement's letters. A semicolon in a string makes one too many, which only makes the callers more careful.
std::vector<std::string> statements_of(const std::string& script) {
  std::vector<std::string> statements = split(ascii_lower(script), ';');
  for (std::string& statement : statements)
    std::erase_if(statement, [](char c) { return static_cast<uint8_t>(c) <= ' '; });
  std::erase(statements, "");
  return statements;
}

bool controls_transactions(const std::string& statement) {
  return std::ranges::contains(
      std::array{"begin", "beginwork", "starttransaction", "commit", "commitwork", "rollback", "rollbackwork"},
      statement);
}

bool never_commits(const std::string& statement) {
  return std::ranges::any_of(std::array{"select", "insert", "update", "delete", "replace", "with"},
                             [&](const char* word) { return statement.starts_with(word); });
}

class MySqlDatabase : public Database {
 public:
  MySqlDatabase(std::string location, Context& context) : location_(std::move(location)), context_(context) {}

  std::string name() const override { return without_secrets(location_); }

  const SqlDialect& dialect() const override {
    static const SqlDialect kDialect{.quote = '`',
                                     .max_columns = 1017,
                                     .fit_name = mysql::fit_name,
                                     .transactional_ddl = false,
                                     .builds_aside = true,
                                     .update_joined = "UPDATE {0} t, {1} s SET {3} WHERE {2}",
                                     .delete_joined = "DELETE t FROM {0} t JOIN {1} s ON {2}",
                                     .assignment = "t.{0} = s.{0}",
                                     .exact_text = "CAST({0} AS BINARY)",
                                     .table_options = " ENGINE = InnoDB DEFAULT CHARSET = utf8mb4"};
    return kDialect;
  }

  void begin_reading() override {
    connection_.emplace(location_, context_)
        .query(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT");
  }

  Table begin_writing(const std::string& table) override {
    connection_.emplace(location_, context_);
    target_ = find_table(table);
    connection_->take_over(mysql::Connection::kMain);
    context_.wait_for("another job on " + quote(target_), [&] {
      return value(fmt::format("SELECT GET_LOCK('tablepub {}', 0)", hash_of(quote(target_)))) == "1";
    });
    // That takes no locks on gaps, and lets the transaction use tables that are made after its start.
    if (value("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'") == "0")
      query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    // MariaDB joins by hashing only if told to.
    if (connection_->is_mariadb())
      query("SET join_cache_level = 4, join_buffer_size = 33554432, join_buffer_space_limit = 67108864");
    query("SET autocommit = 0, foreign_key_checks = 1, unique_checks = 1");
    // In an XA transaction, a statement that would commit is refused.
    if (context_.job().dry_run) {
      tolerate(ER_UNKNOWN_SYSTEM_VARIABLE, "SET xa_detach_on_prepare = OFF");
      query("XA START " + literal(context_.run().id));
    }
    return target_;
  }

  int64_t execute(const std::string& sql) override { return connection_->execute(sql); }
  std::vector<Row> query(const std::string& sql) override { return connection_->query(sql); }
  std::unique_ptr<QueryResult> read(const std::string& sql) override { return mysql::read(*connection_, sql); }

  void run_script(const std::string& sql) override {
    const auto statements = statements_of(sql);
    if (std::ranges::any_of(statements, controls_transactions)) fail("{}", kNoTransactionControl);
    if (std::ranges::all_of(statements, never_commits)) {
      query(sql);
      return;
    }
    // A savepoint goes with its transaction. If the connection is lost first, the worst is assumed.
    const bool before = std::exchange(committed_early_, true);
    savepoint("_tablepub_hook");
    const auto look = [&] {
      committed_early_ = !tolerate(ER_SP_DOES_NOT_EXIST, "RELEASE SAVEPOINT _tablepub_hook") || before;
    };
    try {
      if (!tolerate(ER_XAER_RMFAIL, sql))
        context_.note("a hook has a statement that would commit, so the dry run has tried it only up to there.");
    } catch (const TransientError&) {
      throw;
    } catch (const Error&) {
      look();
      throw;
    }
    look();
  }

  bool committed_early() const override { return committed_early_; }
  void commit() override { query("COMMIT"); }

  Table find_table(const std::string& given) override { return mysql::find_table(*connection_, given); }
  bool exists(const Table& table) override { return !mysql::kind_of(*connection_, table).empty(); }

  TargetState describe(const Table& table) override {
    // A look at the new table would lock it until the transaction ends, and it may have to be dropped before.
    if (table.name != target_.name) {
      mysql::Connection other(location_, context_);
      return mysql::describe(other, table);
    }
    TargetState state = mysql::describe(*connection_, table);
    const Mode mode = context_.job().output.mode;
    if (mode != Mode::kCreate && mode != Mode::kReplace) mysql::require_transactions(*connection_, table);
    return state;
  }

  std::vector<std::string> attachments(const Table& table) override { return mysql::attachments(*connection_, table); }
  std::vector<std::string> dependants(const Table& table, std::span<const std::string> lost) override {
    return mysql::dependants(*connection_, table, lost);
  }
  std::vector<Cascade> cascades(const Table& table) override { return mysql::cascades(*connection_, table); }
  std::vector<Partition> partitions(const Table& table) override { return mysql::partitions(*connection_, table); }

  std::map<std::string, std::string> column_comments(const Table& table) override {
    std::map<std::string, std::string> comments;
    for (const mysql::Held& held : mysql::held_columns(*connection_, table))
      comments[held.column.name] = held.column.comment;
    return comments;
  }

  std::string literal(std::string_view text) const override { return mysql::literal(text); }
  std::string declare(const Column& column, const Table& /*table*/, size_t key_parts) override {
    return mysql::declare(column, key_parts, connection_->is_mariadb());
  }
  std::string inline_comment(const Column& column) const override { return " COMMENT " + literal(column.comment); }

  Statements widen(const Table& table, const Columns& columns) override {
    std::vector<std::string> changes;
    for (const Column& column : columns) {
      const std::string attributes = mysql::column_attributes(*connection_, table, column);
      std::string type = declare(column, table, 0);
      if (is_text(column.type) && column.declared.contains("char")) type = "LONGTEXT";
      refuse_rounding(table, column, type, "CAST({0} + 0e0 AS DECIMAL(65,30)) <> {0}");
      changes.push_back(fmt::format("MODIFY {} {}{}", quote(column.name), type, attributes));
    }
    const std::string sql = fmt::format("ALTER TABLE {} {}", quote(table), join(changes));
    change_table(table, sql);
    return {sql};
  }

  void change_table(const Table& table, const std::string& sql) override {
    // The commit comes first, whether or not the statement then works.
    if (!context_.job().output.pre_sql.empty() && !context_.progress().committing) committed_early_ = true;
    const std::string usual = value("SELECT @@lock_wait_timeout");
    query("SET lock_wait_timeout = 1");
    context_.wait_for("other users of " + quote(table), [&] {
      if (tolerate(ER_LOCK_WAIT_TIMEOUT, sql)) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      return false;
    });
    if (sql.starts_with("ALTER")) committed_early_ = true;
    query("SET lock_wait_timeout = " + usual);
  }

  void execute_aside(const std::string& sql) override { mysql::Connection(location_, context_).query(sql); }

  void drop_apart(const Table& table, bool /*giving_up*/) override {
    mysql::Connection other(location_, context_, /*interruptible=*/false);
    other.end_session(mysql::Connection::kLoader);
    other.query("SET lock_wait_timeout = 30; DROP TABLE IF EXISTS " + quote(table));
  }

  // Grants go by name, so they stay.
  Statements switch_in(const Table& fresh, const Table& table, bool exists) override {
    const Table old{table.schema, fresh.name + "_old"};
    const std::string sql =
        fmt::format("RENAME TABLE {}{} TO {}", exists ? fmt::format("{} TO {}, ", quote(table), quote(old)) : "",
                    quote(fresh), quote(table));
    change_table(table, sql);
    try {
      if (exists) query("DROP TABLE " + quote(old));
    } catch (const ServerError& error) {
      context_.note(fmt::format("the old rows are still in {}: {}", quote(old), error.what()));
    }
    return {sql};
  }

  void drop_leftovers(const Table& prefix) override {
    connection_->end_session(mysql::Connection::kLoader);
    for (const Row& row : query(fmt::format(
             "SELECT table_name FROM information_schema.tables WHERE table_schema = {} AND LOCATE({}, table_name) = 1",
             literal(prefix.schema), literal(prefix.name)))) {
      tolerate(ER_TABLEACCESS_DENIED_ERROR, "DROP TABLE IF EXISTS " + quote(Table{prefix.schema, row[0]}));
    }
  }

  Table create_staging(const std::string& definitions) override {
    const std::string& schema = context_.job().output.staging_schema;
    const Table table{schema.empty() ? target_.schema : schema, kStagingName};
    try {
      query(fmt::format("DROP TEMPORARY TABLE IF EXISTS {0}; CREATE TEMPORARY TABLE {0} ({1}){2}", quote(table),
                        definitions, dialect().table_options));
    } catch (const ServerError& error) {
      if (is_denial(error))
        fail("{} Name a database where you may create temporary tables with --staging-schema.", error.what());
      throw;
    }
    return table;
  }

  // Without the word TEMPORARY it would commit.
  void drop_staging(const std::string& quoted_name) override { query("DROP TEMPORARY TABLE " + quoted_name); }

  bool provide(const Table& table, const std::string& definitions, bool now) override {
    try {
      if (!exists(table)) {
        if (!now) return true;
        execute_aside(
            fmt::format("CREATE TABLE IF NOT EXISTS {} ({}){}", quote(table), definitions, dialect().table_options));
      }
      query(fmt::format("EXPLAIN INSERT INTO {0} SELECT * FROM {0}; EXPLAIN UPDATE {0} SET job = job", quote(table)));
      return true;
    } catch (const ServerError& error) {
      if (!is_denial(error)) throw;
      return false;
    }
  }

  std::unique_ptr<Stager> load(const Table& table, const Columns& columns, bool fresh) override {
    return fresh ? mysql::make_private_loader(location_, table, columns, context_)
                 : mysql::make_loader(*connection_, table, columns, context_);
  }

 private:
  bool tolerate(unsigned code, const std::string& sql) { return connection_->tolerate(code, sql); }

  std::string location_;
  Context& context_;
  std::optional<mysql::Connection> connection_;
  Table target_;
  bool committed_early_ = false;
};

}  // namespace

std::unique_ptr<Database> open_mysql(const std::string& location, Context& context) {
  return std::make_unique<MySqlDatabase>(location, context);
}

}  // namespace tablepub
