#include "databases/duckdb/duckdb_database.h"

#include <algorithm>

#include "core/text.h"
#include "databases/database_file.h"
#include "databases/duckdb/catalogue.h"
#include "databases/duckdb/loader.h"
#include "databases/duckdb/reader.h"
#include "databases/duckdb/type_map.h"

namespace tablepub {
namespace {

using duckdb::Library;

constexpr int kTransactionStatement = 10;

class DuckDbDatabase : public Database {
 public:
  DuckDbDatabase(const std::string& location, Context& context) : file_(location, context), context_(context) {}

  std::string name() const override { return file_.path(); }
  std::string identity() const override { return file_.identity(); }

  const SqlDialect& dialect() const override {
    static const SqlDialect kDialect{};
    return kDialect;
  }

  void begin_reading() override {
    file_.require();
    attach(file_.path(), ", READ_ONLY", context_.job().read.table);
  }

  Table begin_writing(const std::string& table) override {
    attach(file_.claim() ? file_.path() : file_.staged(), "", table);
    return find_table(table);
  }

  int64_t execute(const std::string& sql) override {
    const int64_t rows = connection_->execute(sql);
    history_.push_back(sql);
    return rows;
  }

  std::vector<Row> query(const std::string& sql) override { return connection_->query(sql); }
  std::unique_ptr<QueryResult> read(const std::string& sql) override { return duckdb::read(*connection_, sql); }

  void run_script(const std::string& sql) override {
    connection_->prepare(sql, [&](const duckdb::Owned& statement, bool /*alone*/) {
      if (Library::get().prepared_statement_type(statement.handle) == kTransactionStatement)
        fail("{}", kNoTransactionControl);
      duckdb::OwnedResult result;
      Library::get().execute_prepared(statement.handle, &result);
      connection_->check(result);
    });
    history_.push_back(sql);
  }

  // DuckDB has no savepoints, so the transaction starts again and repeats what came before.
  void savepoint(const std::string& name) override { savepoints_[name] = history_.size(); }

  void roll_back_to(const std::string& name) override {
    history_.resize(savepoints_.at(name));
    connection_->execute("ROLLBACK; BEGIN");
    for (const std::string& sql : history_) connection_->execute(sql);
  }

  void commit() override {
    connection_->execute("COMMIT");
    // Closing would do this too, but in silence if it failed. A new file is moved without its log.
    if (file_.is_new()) connection_->execute("CHECKPOINT");
    side_.reset();
    connection_.reset();
    file_.commit({".wal"});
  }

  void forget_commit() override { file_.forget_commit(); }

  Table find_table(const std::string& given) override {
    const auto parts = split_qualified_name(given);
    const Table table{parts.size() > 1 ? parts[0] : "main", parts.back()};
    const auto stored = query("SELECT schema_name, table_name FROM duckdb_tables() WHERE " + duckdb::is(table));
    return stored.empty() ? table : Table{stored[0][0], stored[0][1]};
  }

  bool exists(const Table& table) override {
    return !query("SELECT 1 FROM duckdb_tables() WHERE " + duckdb::is(table)).empty();
  }

  TargetState describe(const Table& table) override {
    TargetState state = duckdb::describe(*connection_, table);
    // Until something loads a unique index, it misses deletions, and then refuses the same keys as duplicates.
    if (const auto column = std::ranges::find(state.columns, false, &Column::generated); column != state.columns.end())
      query(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {0} LIMIT 0", quote(table), quote(column->name)));
    return state;
  }

  std::vector<std::string> attachments(const Table& table) override { return duckdb::attachments(*connection_, table); }

  Faults faults_around(const Table& /*table*/, bool /*rows_go*/, bool table_goes) override {
    return table_goes ? duckdb::broken_views(*connection_) : Faults();
  }

  std::map<std::string, std::string> column_comments(const Table& table) override {
    std::map<std::string, std::string> comments;
    for (const Row& row : query("SELECT column_name, comment FROM duckdb_columns() WHERE " + duckdb::is(table)))
      comments[row[0]] = row[1];
    return comments;
  }

  std::string declare(const Column& column, const Table& /*table*/, size_t /*key_parts*/) override {
    return duckdb::declare(column);
  }

  Statements widen(const Table& table, const Columns& columns) override {
    Statements statements;
    for (const Column& column : columns) {
      const std::string type = duckdb::declare(column);
      refuse_rounding(table, column, type, "TRY_CAST(CAST({0} AS {1}) AS {2}) IS DISTINCT FROM {0}");
      execute(statements.emplace_back(
          fmt::format("ALTER TABLE {} ALTER COLUMN {} TYPE {}", quote(table), quote(column.name), type)));
    }
    return statements;
  }

  // It is outside the transaction, so that it outlasts a refused statement and can tell the line.
  Table create_staging(const std::string& definitions) override {
    const Table table{new_side_database(), kStagingName};
    side_->execute(fmt::format("CREATE TABLE {} ({})", quote(table), definitions));
    return table;
  }

  void drop_staging(const std::string& quoted_name) override { side_->execute("DROP TABLE " + quoted_name); }
  bool loads_directly(const Table& table) override { return attachments(table).empty(); }

  std::unique_ptr<Stager> load(const Table& table, const Columns& columns, bool /*fresh*/) override {
    const bool staging = table.name == kStagingName;
    const std::string side_database = staging ? table.schema : new_side_database();
    const duckdb::Connection& writer = staging ? *side_ : *connection_;
    std::vector<std::string> names;
    for (const Column& column : columns) names.push_back(quote(column.name));
    return duckdb::make_loader({writer, *side_, side_database},
                               fmt::format("INSERT INTO {} ({})", quote(table), join(names)),
                               held_for(duckdb::held_columns(writer, table), columns), context_);
  }

  void after_load(const Table& table, const Columns& columns) override {
    duckdb::advance_sequences(*connection_, table, columns, context_);
  }

 private:
  // An empty path gives a database in memory.
  void attach(const std::string& path, const char* options, const std::string& table) {
    connection_.emplace(file_.path(), context_);
    const std::string temp =
        fmt::format("{}/tablepub-{}-{}", context_.temp_dir(), context_.run().id, hash_of(identity()));
    connection_->execute(
        fmt::format("SET autoinstall_known_extensions = false; SET threads = {}; SET memory_limit = '{}B'; SET "
                    "temp_directory = {}; "
                    "SET write_buffer_row_group_count = 1; SET GLOBAL TimeZone = 'UTC'",
                    context_.workers().size(), context_.row_budget() * 7 / 8, literal(temp)));
    // Views and hooks may call it by its file's name, as DuckDB does. But no schema may have that name too.
    std::string alias = std::filesystem::path(file_.path()).stem();
    const std::string schema = table.empty() ? "" : ascii_lower(split_qualified_name(table).front());
    if (std::ranges::contains(std::array<std::string, 4>{"main", "temp", "system", "memory"}, ascii_lower(alias)) ||
        (table.contains('.') && ascii_lower(alias) == schema))
      alias += "_db";
    const std::string sql = fmt::format("ATTACH {} AS {} (TYPE duckdb{})",
                                        literal(path.empty() ? ":memory:" : std::filesystem::absolute(path).string()),
                                        quote(alias), options);
    context_.wait_for("another program that has " + file_.path() + " open", [&] {
      try {
        connection_->execute(sql);
        return true;
      } catch (const Error& error) {
        if (!std::string_view(error.what()).contains("Conflicting lock") &&
            !std::string_view(error.what()).contains("temporarily unavailable"))
          throw;
        return false;
      }
    });
    connection_->execute(fmt::format("USE {}; BEGIN", quote(alias)));
  }

  // The transaction sees a database as it was when it first looked, so each load needs a new one.
  std::string new_side_database() {
    if (!side_) side_.emplace(*connection_);
    const std::string name = fmt::format("_tablepub_{}", ++side_databases_);
    side_->execute(fmt::format("ATTACH ':memory:' AS {0}; USE {0}", name));
    return name;
  }

  DatabaseFile file_;
  Context& context_;
  std::optional<duckdb::Connection> connection_;
  std::optional<duckdb::Connection> side_;
  int side_databases_ = 0;
  std::vector<std::string> history_;
  std::map<std::string, size_t> savepoints_;
};

}  // namespace

std::unique_ptr<Database> open_duckdb(const std::string& location, Context& context) {
  return std::make_unique<DuckDbDatabase>(location, context);
}

}  // namespace tablepub
