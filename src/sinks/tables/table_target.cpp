#include "sinks/tables/table_target.h"

#include "core/text.h"
#include "sinks/tables/marks.h"
#include "sinks/tables/table_names.h"
#include "sinks/tables/table_stager.h"

namespace tablepub {
namespace {

using Presence = TargetState::Presence;

// What a mark can have pending, in this order. After a switch comes the schema of the new table.
const std::string kCreate = "create;";
const std::string kReplace = "replace;";
const std::string kPostSql = "post-sql;";

class TableTarget : public Target {
 public:
  TableTarget(Database& database, Context& context)
      : database_(database),
        context_(context),
        output_(context.job().output),
        given_name_(output_.table.empty() ? suggested_table(context.job()) : output_.table),
        work_{database, context} {
    if (given_name_.empty()) wrong_usage("name the table with --table.");
    if (output_.max_rows_per_file > 0 || output_.max_file_size > 0 || !output_.date_field.empty() ||
        output_.write.delimiter != 0 || output_.write.decimal != 0 || !output_.write.encoding.empty()) {
      wrong_usage(
          "--max-rows-per-file, --max-file-size, --date-field and the --out- options are for files, not tables.");
    }
  }

  ~TableTarget() override {
    try {
      if (work_.is_apart && !keeps_new_table_) database_.drop_apart(work_.aside, /*giving_up=*/true);
    } catch (const Error& error) {
      context_.log(Trace::kNormal, fmt::format("the next job will remove the staging table: {}", error.what()));
    }
  }

  std::string name() const override { return fmt::format("table {} in {}", printable(given_name_), database_.name()); }

  Capabilities capabilities() const override {
    return {.merge = true,
            .sql = true,
            .keeps_definition = true,
            .fills_absent = true,
            .max_columns = database_.dialect().max_columns,
            .fit_name = database_.dialect().fit_name};
  }

  void open() override {
    const Table& table = work_.table = database_.begin_writing(given_name_);
    if (ascii_lower(table.name).starts_with(Marks::kName))
      wrong_usage("names that start with {} are tablepub's own. Name another table with --table.", Marks::kName);
    // Only MySQL can rename a table into another schema without a right to create tables there.
    work_.aside = work_table(table, commits_ddl() ? output_.staging_schema : "", context_.run().id);
    marks_.emplace(database_, table, context_);
    if (!context_.job().dry_run) recover();
    marks_->require_for_key();
  }

  std::optional<std::string> landed() override {
    if (const auto mark = marks_->find()) {
      if (mark->pending != kPostSql || context_.job().dry_run) return mark->job;
      marks_->set_pending(mark->job, "");
      database_.commit();
      throw Error(
          Error::Kind::kPartial,
          fmt::format(
              "job {} has published its rows, but its --post-sql may not have run to the end. It is not run again: "
              "see what it did, and run the rest yourself.",
              mark->job));
    }
    if (context_.open_commit.empty()) return std::nullopt;
    const auto committed = database_.has_committed(context_.open_commit);
    if (!committed) {
      throw Error(
          Error::Kind::kPartial,
          fmt::format("it is not known whether the job's commit holds, and this user may not keep the table {} that "
                      "would tell. "
                      "Nothing is sent again. Look for the rows in {}; if they are not there, run the command anew.",
                      Marks::kName, name()));
    }
    if (*committed) return context_.run().id;
    set_open_commit("");
    return std::nullopt;
  }

  void run_hook(const std::string& option, const std::string& sql) override {
    if (option == "--post-sql") {
      // It must see the new table under its own name.
      if (switches_late()) {
        if (context_.job().dry_run) context_.note("--post-sql runs after the switch, so the dry run has not tried it.");
        return;
      }
      mark(commits_ddl() ? kPostSql : "");
      if (commits_ddl())
        lasting_ = "the rows are published if --post-sql has committed by itself, which `jobs retry` will tell";
    }
    run_script(option, sql);
  }

  TargetState describe() override {
    // Each attempt at staging starts from here.
    if (std::exchange(has_savepoint_, true)) {
      database_.roll_back_to("_tablepub_start");
      if (std::exchange(work_.is_apart, false)) database_.drop_apart(work_.aside, /*giving_up=*/false);
    }
    database_.savepoint("_tablepub_start");
    TargetState state = database_.describe(work_.table);
    state.has_own_partitions = output_.mode == Mode::kOverwritePartitions && !database_.partitions(work_.table).empty();
    faults_before_ = faults();
    work_.exists = state.presence == Presence::kExists;
    work_.old_columns = names_of(state.columns);
    work_.is_aside = false;
    work_.receipt = {};
    if (!output_.ddl.empty() && (!work_.exists || output_.mode == Mode::kReplace)) {
      const Presence presence = state.presence;
      state = run_ddl();
      state.presence = presence;
      state.made_by_ddl = true;
    }
    return state;
  }

  std::unique_ptr<Stager> stage(const Plan& plan) override { return make_table_stager(work_, plan); }

  void verify() override {
    try {
      database_.check_deferred();
    } catch (const ConstraintError& error) {
      throw Error({.file = name(), .detail = error.detail}, fmt::format("{}.", error.what()));
    }
    std::vector<std::string> broken;
    for (const auto& [fault, count] : faults()) {
      if (count <= faults_before_[fault]) continue;
      if (!fault.second.empty()) throw Error({.file = name(), .value = fault.second}, fault.first + '.');
      broken.push_back(fault.first);
    }
    if (!broken.empty())
      fail("cannot replace {}: {}. To keep the table's definition, use --mode truncate.", name(), join(broken, "; "));
  }

  void commit() override {
    const std::string& job = context_.run().id;
    const std::string hooks = output_.post_sql.empty() ? "" : kPostSql;
    if (!switches_late()) {
      if (mark("") && commits_ddl() && !hooks.empty()) marks_->set_pending(job, "");
      commit_transaction();
      keeps_new_table_ = true;
      return;
    }
    const std::string pending = (work_.exists ? kReplace : kCreate) + hooks + work_.aside.schema;
    if (!mark(pending))
      fail("this user may not create, read and write the table {}. Name another schema with --staging-schema.",
           Marks::kName);
    keeps_new_table_ = true;
    commit_transaction();
    if (!output_.pre_sql.empty()) always_lasting_ = "--pre-sql has taken effect";
    finish_switch({job, pending});
    always_lasting_ = "the rows are published";
    for (const std::string& sql : output_.post_sql) run_script("--post-sql", sql);
    if (hooks.empty()) return;
    marks_->set_pending(job, "");
    database_.commit();
  }

  std::string lasting_changes() const override {
    return !always_lasting_.empty() ? always_lasting_ : database_.committed_early() ? lasting_ : "";
  }

  void forget_commit() override { database_.forget_commit(); }

 private:
  bool commits_ddl() const { return !database_.dialect().transactional_ddl; }
  bool switches_late() const { return commits_ddl() && work_.is_aside; }

  Catalogue::Faults faults() {
    return database_.faults_around(work_.table, output_.mode != Mode::kCreate && output_.mode != Mode::kAppend,
                                   output_.mode == Mode::kReplace);
  }

  void run_script(const std::string& option, const std::string& sql) {
    try {
      database_.run_script(sql);
    } catch (const TransientError&) {
      throw;
    } catch (const ConstraintError& error) {
      throw Error({.file = option + " failed", .detail = error.detail}, fmt::format("{}.", error.what()));
    } catch (const Error& error) {
      context_.check_stop();
      fail("{} failed: {}", option, error.what());
    }
  }

  TargetState run_ddl() {
    const auto renamed = renamed_ddl(output_.ddl, work_.table, database_.quote(work_.aside));
    if (!renamed && (commits_ddl() || (work_.exists && database_.dialect().builds_aside))) {
      fail(
          "--ddl must be one CREATE TABLE statement for {}, as the table is built under another name. Put other "
          "statements in --post-sql.",
          in_quotes(work_.table.name));
    }
    const Table& table = work_.make_way(/*in_place=*/!renamed);
    if (work_.is_aside) {
      work_.define(*renamed);
    } else {
      run_script("--ddl", work_.receipt.statements.emplace_back(output_.ddl));
    }
    TargetState state = database_.describe(table);
    if (state.columns.empty())
      fail("--ddl did not create a table called {}. Name the one that it creates with --table.",
           in_quotes(work_.table.name));
    return state;
  }

  // Returns whether the target will remember the job. If not, the ledger must know that it may commit from now on.
  bool mark(const std::string& pending) {
    if (context_.job().dry_run) return false;
    if (marked_) return *marked_;
    marked_ = marks_->write(pending);
    if (!*marked_) set_open_commit(database_.transaction_id());
    return *marked_;
  }

  void set_open_commit(std::string transaction) {
    context_.open_commit = std::move(transaction);
    context_.save_open_commit();
  }

  void commit_transaction() {
    try {
      database_.commit();
    } catch (const TransientError&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::kPartial) keeps_new_table_ = false;
      throw;
    }
  }

  // Each step may have been done before.
  void finish_switch(const Marks::Mark& mark) {
    const bool replaces = mark.pending.starts_with(kReplace);
    const std::string rest = mark.pending.substr((replaces ? kReplace : kCreate).size());
    const std::string hooks = rest.starts_with(kPostSql) ? kPostSql : "";
    const Table fresh = work_table(work_.table, rest.substr(hooks.size()), mark.job);
    try {
      if (database_.exists(fresh)) database_.switch_in(fresh, work_.table, replaces && database_.exists(work_.table));
    } catch (const TransientError&) {
      throw;
    } catch (const Error&) {
      marks_->erase(mark.job);
      database_.commit();
      database_.drop_apart(fresh, /*giving_up=*/false);
      throw;
    }
    marks_->set_pending(mark.job, hooks);
    database_.commit();
  }

  void recover() {
    for (const Marks::Mark& mark : marks_->unfinished()) {
      if (mark.pending == kPostSql) continue;
      finish_switch(mark);
      if (mark.job != context_.run().id) context_.note(fmt::format("finished the commit of job {}.", mark.job));
    }
    database_.drop_leftovers(work_table(work_.table, ""));
    if (work_.aside.schema != work_.table.schema)
      database_.drop_leftovers(work_table(work_.table, output_.staging_schema));
  }

  Database& database_;
  Context& context_;
  const Output& output_;
  std::string given_name_;
  TableWork work_;
  std::optional<Marks> marks_;
  std::optional<bool> marked_;
  bool has_savepoint_ = false;
  bool keeps_new_table_ = false;
  Catalogue::Faults faults_before_;
  // If the database says that something has committed by itself, and whatever it says.
  std::string lasting_ = "no rows are published, but --pre-sql or a change of columns has committed by itself";
  std::string always_lasting_;
};

}  // namespace

std::unique_ptr<Target> make_table_target(Database& database, Context& context) {
  return std::make_unique<TableTarget>(database, context);
}

}  // namespace tablepub
