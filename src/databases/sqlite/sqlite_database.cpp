#include "databases/sqlite/sqlite_database.h"

#include <fcntl.h>
#include <sqlite3.h>

#include "core/text.h"
#include "databases/database_file.h"
#include "databases/sqlite/catalogue.h"
#include "databases/sqlite/loader.h"
#include "databases/sqlite/reader.h"
#include "databases/sqlite/type_map.h"
#include "databases/sqlite/widen.h"
#include "drives/local/file.h"
#include "formats/text/convert.h"

namespace tablepub {
namespace {

// _tablepub_respell(value, type name)
void respell_value(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  const auto text = [&](int index) {
    return std::string_view(reinterpret_cast<const char*>(sqlite3_value_text(arguments[index])));
  };
  const int kind = sqlite3_value_type(arguments[0]);
  if (kind == SQLITE_NULL || kind == SQLITE_BLOB) return sqlite3_result_value(call, arguments[0]);
  try {
    const auto* type = static_cast<const Type*>(sqlite3_get_auxdata(call, 1));
    const std::string spelled = respelled(text(0), type != nullptr ? *type : parse_type(text(1)));
    sqlite3_result_text64(call, spelled.data(), spelled.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    if (type == nullptr)
      sqlite3_set_auxdata(call, 1, new Type(parse_type(text(1))), [](void* kept) { delete static_cast<Type*>(kept); });
  } catch (const std::exception& error) {
    sqlite3_result_error(call, error.what(), -1);
  }
}

class SqliteDatabase : public Database {
 public:
  SqliteDatabase(const std::string& location, Context& context)
      : file_(location, context), path_(file_.path()), context_(context) {}

  std::string name() const override { return path_; }
  std::string identity() const override { return file_.identity(); }

  const SqlDialect& dialect() const override {
    static const SqlDialect kDialect{.max_columns = 2000, .indexes_staging = true};
    return kDialect;
  }

  void begin_reading() override {
    file_.require();
    connection_.emplace(path_, path_, /*create=*/false);
    watch();
    connection_->run_script("PRAGMA query_only = ON; BEGIN");
  }

  Table begin_writing(const std::string& table) override {
    if (!context_.job().output.staging_schema.empty())
      wrong_usage("SQLite has no schemas, so it takes no --staging-schema.");
    if (file_.claim()) {
      connection_.emplace(path_, path_, /*create=*/false);
    } else {
      // Nobody sees the new file before it is whole, so it needs no journal on disk.
      if (file_.is_new()) new_file_ = File(file_.staged(), O_WRONLY | O_CREAT);
      connection_.emplace(file_.staged(), path_, /*create=*/true);
      connection_->run_script("PRAGMA page_size = 16384; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF");
    }
    sqlite3* handle = connection_->handle();
    context_.wait_for("another writer of " + path_, [&] {
      const int result = sqlite3_exec(handle, setup().c_str(), nullptr, nullptr, nullptr);
      if (result != SQLITE_OK && result != SQLITE_BUSY) connection_->raise();
      return result == SQLITE_OK;
    });
    sqlite3_create_function(handle, "_tablepub_respell", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY,
                            nullptr, respell_value, nullptr, nullptr);
    watch();
    return find_table(table);
  }

  void commit() override {
    sqlite3_progress_handler(connection_->handle(), 0, nullptr, nullptr);
    try {
      connection_->run_script("COMMIT");
    } catch (const Error& error) {
      context_.check_stop();
      // Only a failed sync leaves the outcome open.
      const int code = sqlite3_extended_errcode(connection_->handle());
      if (file_.is_new() ||
          (code != SQLITE_IOERR_FSYNC && code != SQLITE_IOERR_DIR_FSYNC && code != SQLITE_IOERR_DELETE))
        throw;
      throw Error(
          Error::Kind::kPartial,
          fmt::format("{}, so it is not known whether the commit holds. Settle that with: tablepub jobs retry {}",
                      error.what(), context_.run().id));
    }
    connection_.reset();
    file_.commit({"-journal", "-wal", "-shm"});
  }

  void forget_commit() override { file_.forget_commit(); }

  int64_t execute(const std::string& sql) override {
    query(sql);
    return sqlite3_changes64(connection_->handle());
  }

  std::vector<Row> query(const std::string& sql) override { return connection_->query(sql); }
  std::unique_ptr<QueryResult> read(const std::string& sql) override { return sqlite::read(*connection_, sql); }

  void run_script(const std::string& sql) override {
    const auto authorize = [](void*, int action, const char*, const char*, const char*, const char*) {
      return action == SQLITE_TRANSACTION ? SQLITE_DENY : SQLITE_OK;
    };
    sqlite3* handle = connection_->handle();
    sqlite3_set_authorizer(handle, authorize, nullptr);
    const std::unique_ptr<sqlite3, void (*)(sqlite3*)> reset(
        handle, [](sqlite3* h) { sqlite3_set_authorizer(h, nullptr, nullptr); });
    const int result = sqlite3_exec(handle, sql.c_str(), nullptr, nullptr, nullptr);
    if (result == SQLITE_AUTH) fail("{}", kNoTransactionControl);
    if (result != SQLITE_OK) connection_->raise();
  }

  std::string declare(const Column& column, const Table& table, size_t key_parts) override {
    const std::string declared = sqlite::declare(column.type, sqlite::is_strict(*connection_, table.name));
    // An INTEGER PRIMARY KEY would store the rows in its own order.
    return declared == "INTEGER" && key_parts > 0 && context_.job().output.keep_order ? "BIGINT" : declared;
  }

  std::string inline_comment(const Column& column) const override {
    return fmt::format(" /* {} */", replace_all(printable(column.comment, SIZE_MAX), "*/", "* /"));
  }

  std::string respell(const std::string& value, const Type& type) const override {
    return sqlite::respelling(value, type);
  }

  // It would also override the choices of the table's triggers, so it is said only where it is needed.
  std::string on_conflict(const Table& table) override {
    return ascii_lower(sqlite::create_statement(*connection_, table.name)).contains("conflict") ? " OR ABORT" : "";
  }

  Table find_table(const std::string& given) override {
    const std::string stored =
        connection_->value("SELECT name FROM pragma_table_list(?1) WHERE schema = 'main'", {&given, 1});
    return {.name = stored.empty() ? given : stored};
  }

  bool exists(const Table& table) override { return !sqlite::create_statement(*connection_, table.name).empty(); }
  TargetState describe(const Table& table) override { return sqlite::describe(*connection_, table.name); }
  std::vector<std::string> attachments(const Table& table) override {
    return sqlite::attachments(*connection_, table.name);
  }
  Faults faults_around(const Table& table, bool rows_go, bool table_goes) override {
    return sqlite::faults_around(*connection_, table.name, rows_go, table_goes);
  }
  Statements widen(const Table& table, const Columns& columns) override {
    return sqlite::widen_columns(*connection_, table.name, columns);
  }

  std::unique_ptr<Stager> load(const Table& table, const Columns& columns, bool /*fresh*/) override {
    // Indexes want a large cache; rows that only go to the end are faster through one that fits the processor's.
    const bool indexed = !attachments(table).empty();
    set_cache(indexed || !file_.is_new() ? context_.row_budget() / 2 : 1 << 20);
    return sqlite::make_loader(*connection_, "INSERT" + on_conflict(table) + " INTO", table.name, columns,
                               [this, indexed] {
                                 if (new_file_ && ++batches_ % 64 == 0) new_file_.start_sync(/*read_again=*/indexed);
                               });
  }

 private:
  void watch() {
    sqlite3_busy_handler(connection_->handle(), wait_for_others, this);
    sqlite3_progress_handler(
        connection_->handle(), 100'000, [](void* stop) { return *static_cast<std::atomic<bool>*>(stop) ? 1 : 0; },
        &context_.progress().stop);
  }

  std::string setup() const {
    return fmt::format(
        "PRAGMA foreign_keys = OFF; PRAGMA temp_store_directory = '{}'; PRAGMA cache_size = -{}; BEGIN IMMEDIATE",
        replace_all(context_.temp_dir(), "'", "''"), context_.row_budget() / 4 / 1024);
  }

  void set_cache(int64_t bytes) const { connection_->run_script(fmt::format("PRAGMA cache_size = -{}", bytes / 1024)); }

  static int wait_for_others(void* self, int tries) {
    Context& context = static_cast<SqliteDatabase*>(self)->context_;
    if (tries == 50 && context.progress().announce)
      context.progress().announce("Waiting for others who use the database...");
    sqlite3_sleep(10);
    return context.progress().stop ? 0 : 1;
  }

  DatabaseFile file_;
  std::string path_;
  Context& context_;
  File new_file_;
  std::atomic<int64_t> batches_ = 0;
  std::optional<sqlite::Connection> connection_;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& location, Context& context) {
  return std::make_unique<SqliteDatabase>(location, context);
}

}  // namespace tablepub
