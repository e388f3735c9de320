#include "sinks/tables/table_target.h"

#include <filesystem>

#include "core/names.h"
#include "core/text.h"
#include "formats/format.h"
#include "sinks/tables/table_stager.h"

namespace tablepub {
namespace {

// A row for each job that landed, written in the job's own transaction.
const std::string kMarks = "_tablepub";

class TableTarget : public Target {
 public:
  TableTarget(std::unique_ptr<Database> database, Context& context)
      : database_(std::move(database)),
        context_(context),
        output_(context.job().output),
        table_(output_.table.empty() ? suggested_table(context.job()) : output_.table) {
    if (table_.empty()) wrong_usage("name the table with --table.");
    if (equals_ignoring_case(table_, kMarks))
      wrong_usage("the table {} is tablepub's own. Name another with --table.", kMarks);
    if (output_.max_rows_per_file > 0 || output_.max_file_size > 0 || !output_.date_field.empty() ||
        output_.write.delimiter != 0 || output_.write.decimal != 0 || !output_.write.encoding.empty()) {
      wrong_usage(
          "--max-rows-per-file, --max-file-size, --date-field and the --out- options are for files, not tables.");
    }
  }

  std::string name() const override { return fmt::format("table {} in {}", printable(table_), database_->name()); }

  Capabilities capabilities() const override {
    return {.merge = true,
            .sql = true,
            .keeps_definition = true,
            .fills_absent = true,
            .max_columns = database_->max_columns()};
  }

  void open() override { database_->begin(); }

  std::optional<std::string> landed() override {
    if (!exists(kMarks)) return std::nullopt;
    const auto rows = database_->query(
        "SELECT job FROM _tablepub WHERE job = ?1 OR (lower(table_name) = lower(?2) AND idempotency_key = ?3)",
        std::array{context_.run().id, table_, context_.job().idempotency_key});
    return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
  }

  void run_hook(const std::string& option, const std::string& sql) override {
    try {
      database_->run_script(sql);
    } catch (const Error& error) {
      context_.check_stop();
      fail("{} failed: {}", option, error.what());
    }
  }

  TargetState describe() override {
    // Each attempt at staging starts from here.
    if (std::exchange(has_savepoint_, true)) {
      database_->execute("ROLLBACK TO _tablepub_stage");
    } else {
      database_->execute("SAVEPOINT _tablepub_stage");
    }
    TargetState state = database_->describe(table_);
    const bool rows_go = output_.mode != Mode::kCreate && output_.mode != Mode::kAppend;
    faults_before_ = database_->faults_around(table_, rows_go, output_.mode == Mode::kReplace);
    prelude_ = {};
    if (!output_.ddl.empty() && (state.presence == TargetState::Presence::kMissing || output_.mode == Mode::kReplace)) {
      if (state.presence == TargetState::Presence::kExists) drop_table(*database_, table_, context_, prelude_);
      run_hook("--ddl", prelude_.statements.emplace_back(output_.ddl));
      const auto presence = state.presence;
      state = database_->describe(table_);
      if (state.columns.empty())
        fail("--ddl did not create a table called {}. Name the one that it creates with --table.", in_quotes(table_));
      state.presence = presence;
      state.made_by_ddl = true;
    }
    return state;
  }

  std::unique_ptr<Stager> stage(const Plan& plan) override {
    return make_table_stager(*database_, table_, plan, context_, prelude_);
  }

  void verify() override {
    const bool rows_go = output_.mode != Mode::kCreate && output_.mode != Mode::kAppend;
    std::vector<std::string> faults;
    for (const auto& [fault, count] : database_->faults_around(table_, rows_go, output_.mode == Mode::kReplace)) {
      if (count <= faults_before_[fault]) continue;
      if (!fault.second.empty()) throw Error({.file = name(), .value = fault.second}, fault.first + '.');
      faults.push_back(fault.first);
    }
    if (!faults.empty())
      fail("cannot replace {}: {}. To keep the table's definition, use --mode truncate.", name(), join(faults, "; "));
  }

  void commit() override {
    database_->execute(
        "CREATE TABLE IF NOT EXISTS _tablepub (job TEXT NOT NULL, table_name TEXT NOT NULL, idempotency_key TEXT)");
    database_->execute("INSERT INTO _tablepub (job, table_name, idempotency_key) VALUES (?1, ?2, nullif(?3, ''))",
                       std::array{context_.run().id, table_, context_.job().idempotency_key});
    database_->commit();
  }

  void forget_commit() override { database_->forget_commit(); }

 private:
  bool exists(const std::string& table) {
    return database_->describe(table).presence == TargetState::Presence::kExists;
  }

  std::unique_ptr<Database> database_;
  Context& context_;
  const Output& output_;
  std::string table_;
  bool has_savepoint_ = false;
  Database::Faults faults_before_;
  Receipt prelude_;  // What --ddl has done.
};

}  // namespace

std::string suggested_table(const Job& job) {
  std::filesystem::path path = job.sources[0];
  if (path == "-" || path.native().starts_with("/dev/")) return "";
  std::error_code ignored;
  const bool is_pattern = !std::filesystem::exists(path, ignored);
  // Of 'orders/dt=*/*.csv' and 'orders_*.csv', only "orders" says anything.
  for (; !path.empty() && path != path.root_path(); path = path.parent_path()) {
    std::filesystem::path name = path.filename();
    if (!format_of_path(name.native()).compression.empty()) name = name.stem();
    std::string stem = name.stem();
    if (is_pattern) stem.resize(std::min(stem.size(), stem.find_first_of("*?[{")));
    if (!stem.contains('=') && !snake_case(stem).empty()) return snake_case(stem);
  }
  return "";
}

std::unique_ptr<Target> make_table_target(std::unique_ptr<Database> database, Context& context) {
  return std::make_unique<TableTarget>(std::move(database), context);
}

}  // namespace tablepub
