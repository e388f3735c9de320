#include "databases/sqlite/sqlite_database.h"

#include <fcntl.h>
#include <sqlite3.h>

#include "core/text.h"
#include "databases/sqlite/catalogue.h"
#include "databases/sqlite/loader.h"
#include "databases/sqlite/type_map.h"
#include "databases/sqlite/widen.h"
#include "drives/local/local_drive.h"
#include "drives/local/work_folder.h"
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
  SqliteDatabase(std::string path, Context& context) : path_(std::move(path)), context_(context) {}

  std::string name() const override { return path_; }
  size_t max_columns() const override { return sqlite3_limit(connection_->handle(), SQLITE_LIMIT_COLUMN, -1); }

  void begin() override {
    const bool dry_run = context_.job().dry_run;
    // The work folder also tells of a job that is making the file now, or died doing so.
    if (!dry_run && (!local_drive().stat(path_) || status_of(WorkFolder::beside(fs::absolute(path_))))) {
      workspace_ = local_drive().claim({path_}, context_);
    }
    if (local_drive().stat(path_)) {
      workspace_.reset();
      connection_.emplace(path_, path_, /*create=*/false);
    } else {
      // A new database is built aside, so that a failed job leaves no file and nothing needs a journal on disk.
      if (workspace_) new_file_ = File(staged_ = workspace_->new_file(), O_WRONLY | O_CREAT);
      connection_.emplace(staged_, path_, /*create=*/true);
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
    sqlite3_busy_handler(handle, wait_for_readers, this);
    sqlite3_progress_handler(
        handle, 100'000, [](void* stop) { return *static_cast<std::atomic<bool>*>(stop) ? 1 : 0; },
        &context_.progress().stop);
  }

  void commit() override {
    sqlite3_progress_handler(connection_->handle(), 0, nullptr, nullptr);
    try {
      connection_->run_script("COMMIT");
    } catch (const Error& error) {
      context_.check_stop();
      // Only a failed sync leaves the outcome open.
      const int code = sqlite3_extended_errcode(connection_->handle());
      if (workspace_ || (code != SQLITE_IOERR_FSYNC && code != SQLITE_IOERR_DIR_FSYNC && code != SQLITE_IOERR_DELETE))
        throw;
      throw Error(
          Error::Kind::kPartial,
          fmt::format("{}, so it is not known whether the commit holds. Settle that with: tablepub jobs retry {}",
                      error.what(), context_.run().id));
    }
    connection_.reset();
    if (!workspace_) return;
    // The journal of a deleted database would be played back into the new one.
    for (const char* suffix : {"-journal", "-wal", "-shm"}) fs::remove(path_ + suffix);
    workspace_->prepare({.puts = {{staged_, path_}}, .must_be_new = true});
    workspace_->commit();
  }

  void forget_commit() override {
    if (workspace_) workspace_->forget_commit();
  }

  int64_t execute(const std::string& sql, std::span<const std::string> parameters) override {
    query(sql, parameters);
    return sqlite3_changes64(connection_->handle());
  }

  std::vector<Row> query(const std::string& sql, std::span<const std::string> parameters) override {
    return connection_->query(sql, parameters);
  }

  void run_script(const std::string& sql) override {
    const auto authorize = [](void*, int action, const char*, const char*, const char*, const char*) {
      return action == SQLITE_TRANSACTION ? SQLITE_DENY : SQLITE_OK;
    };
    sqlite3* handle = connection_->handle();
    sqlite3_set_authorizer(handle, authorize, nullptr);
    const std::unique_ptr<sqlite3, void (*)(sqlite3*)> reset(
        handle, [](sqlite3* h) { sqlite3_set_authorizer(h, nullptr, nullptr); });
    const int result = sqlite3_exec(handle, sql.c_str(), nullptr, nullptr, nullptr);
    if (result == SQLITE_AUTH) fail("it runs inside the job's transaction, so it cannot BEGIN, COMMIT or ROLLBACK.");
    if (result != SQLITE_OK) connection_->raise();
  }

  std::string quote(std::string_view name) const override { return sqlite::quote(name); }

  std::string define(const Column& column, const std::string& table) override {
    std::string declared = sqlite::declare(column.type, sqlite::is_strict(*connection_, table));
    // An INTEGER PRIMARY KEY would store the rows in its own order.
    if (declared == "INTEGER" && !column.nullable && context_.job().output.keep_order) declared = "BIGINT";
    const std::string comment = replace_all(printable(column.comment, SIZE_MAX), "*/", "* /");
    return fmt::format("{} {}{}{}", quote(column.name), declared, comment.empty() ? "" : " /* " + comment + " */",
                       column.nullable ? "" : " NOT NULL");
  }

  std::string define_staged(const Column& column, const std::string& table) override {
    const char* declared = nullptr;
    const char* collation = nullptr;
    if (sqlite3_table_column_metadata(connection_->handle(), nullptr, table.c_str(), column.name.c_str(), &declared,
                                      &collation, nullptr, nullptr, nullptr) != SQLITE_OK) {
      connection_->raise();
    }
    const bool untyped =
        declared == nullptr || (equals_ignoring_case(declared, "any") && sqlite::is_strict(*connection_, table));
    return fmt::format("{} {} COLLATE {}", quote(column.name), untyped ? "" : quote(declared), quote(collation));
  }

  std::string respell(const std::string& value, const Type& type) const override {
    return sqlite::respelling(value, type);
  }

  // It would also override the choices of the table's triggers, so it is said only where it is needed.
  std::string on_conflict(const std::string& table) override {
    return ascii_lower(sqlite::create_statement(*connection_, table)).contains("conflict") ? " OR ABORT" : "";
  }

  TargetState describe(const std::string& table) override { return sqlite::describe(*connection_, table); }
  std::vector<std::string> attachments(const std::string& table) override {
    return sqlite::attachments(*connection_, table);
  }
  Faults faults_around(const std::string& table, bool rows_go, bool table_goes) override {
    return sqlite::faults_around(*connection_, table, rows_go, table_goes);
  }
  std::vector<std::string> widen(const std::string& table, const Columns& columns) override {
    return sqlite::widen_columns(*connection_, table, columns);
  }

  std::unique_ptr<Stager> load(const std::string& table, const Columns& columns) override {
    // Indexes want a large cache; rows that only go to the end are faster through one that fits the processor's.
    const bool indexed = !sqlite::attachments(*connection_, table).empty();
    set_cache(indexed || !workspace_ ? context_.row_budget() / 2 : 1 << 20);
    return sqlite::make_loader(*connection_, "INSERT" + on_conflict(table) + " INTO", table, columns, [this, indexed] {
      if (new_file_ && ++batches_ % 64 == 0) new_file_.start_sync(/*read_again=*/indexed);
    });
  }

 private:
  std::string setup() const {
    return fmt::format(
        "PRAGMA foreign_keys = OFF; PRAGMA temp_store_directory = '{}'; PRAGMA cache_size = -{}; BEGIN IMMEDIATE",
        replace_all(context_.temp_dir(), "'", "''"), context_.row_budget() / 4 / 1024);
  }

  void set_cache(int64_t bytes) const { connection_->run_script(fmt::format("PRAGMA cache_size = -{}", bytes / 1024)); }

  static int wait_for_readers(void* self, int tries) {
    Context& context = static_cast<SqliteDatabase*>(self)->context_;
    if (tries == 50 && context.progress().announce)
      context.progress().announce("Waiting for readers of the database to finish...");
    sqlite3_sleep(10);
    return context.progress().stop ? 0 : 1;
  }

  std::string path_;
  Context& context_;
  std::unique_ptr<Workspace> workspace_;
  std::string staged_;
  File new_file_;
  std::atomic<int64_t> batches_ = 0;
  std::optional<sqlite::Connection> connection_;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& location, Context& context) {
  const std::string scheme = scheme_of(location);
  const std::string path =
      scheme == "sqlite" ? percent_decoded(location.substr(scheme.size() + 3)) : locate(location).path;
  if (path.empty() || path == "-" || path.ends_with('/'))
    wrong_usage("a SQLite destination is a file, such as shop.db or sqlite:///data/shop.db.");
  for (const char* token : {"{{", "[YY", "[MM]", "[DD]", "@executionid"}) {
    if (path.contains(token))
      wrong_usage("tokens such as {} work in the paths of files and folders, not of databases.", token);
  }
  return std::make_unique<SqliteDatabase>(path, context);
}

}  // namespace tablepub
