#include "publish/coordinator.h"

#include <algorithm>

#include "core/options.h"
#include "core/text.h"
#include "core/url.h"
#include "formats/text/column_formatter.h"
#include "publish/archive.h"
#include "publish/planner.h"
#include "publish/rejects.h"
#include "publish/shaper.h"
#include "sinks/files/file_target.h"
#include "sinks/tables/table_target.h"
#include "sources/query_source.h"

namespace tablepub {
namespace {

class Coordinator {
 public:
  Coordinator(Context& context, Report& report, const std::string& default_rejects_file)
      : context_(context),
        job_(context.job()),
        report_(report),

        rejects_file_(job_.rejects.file.empty() ? default_rejects_file : job_.rejects.file) {}

  void run(const std::function<bool()>& record) {
    const size_t notes = context_.notes().size();
    for (int attempt = 0;; ++attempt) {
      try {
        try {
          return try_once(record);
        } catch (const TransientError& error) {
          if (!worth_retrying(error, attempt)) throw;
          pause(error, attempt);
          if (!in_doubt_) context_.forget_notes_after(notes);
        }
      } catch (const Error& error) {
        refuse_to_say_untouched(error);
        throw;
      }
    }
  }

 private:
  bool worth_retrying(const TransientError& error, int attempt) {
    constexpr int kMostAttempts = 9;  // About half a minute.
    constexpr int kMostWithRows = 3;
    if (error.unreachable && attempt == 0) return false;
    const bool sent_rows = std::exchange(has_staged_, false);
    attempts_with_rows_ += sent_rows ? 1 : 0;
    return attempt < kMostAttempts && (in_doubt_ || (lasting_changes().empty() && attempts_with_rows_ < kMostWithRows));
  }

  void pause(const TransientError& error, int attempt) {
    const auto pause = std::chrono::milliseconds(std::min(100 << attempt, 8000));
    const std::string news =
        fmt::format("{} Trying again in {:.1f} s.", error.what(), std::chrono::duration<double>(pause).count());
    context_.log(Trace::kNormal, news);
    if (context_.progress().announce) context_.progress().announce(news);
    context_.progress().committing = false;
    target_.reset();
    database_.reset();
    if (source_ && !source_->can_read_again()) source_.reset();
    for (const auto end = std::chrono::steady_clock::now() + pause; std::chrono::steady_clock::now() < end;) {
      context_.check_stop();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  std::string lasting_changes() const { return target_ ? target_->lasting_changes() : ""; }

  // Exit statuses 1 and 130 promise that the destination is as it was.
  void refuse_to_say_untouched(const Error& error) const {
    if (error.kind() == Error::Kind::kPartial) return;
    const std::string retry = "tablepub jobs retry " + context_.run().id;
    if (const std::string lasting = lasting_changes(); !lasting.empty()) throw error.as_partial(lasting + '.');
    if (in_doubt_) throw error.as_partial("it is not known whether the commit holds. Settle that with: " + retry);
    if (!context_.open_commit.empty()) {
      context_.open_commit.clear();
      context_.save_open_commit();
    }
  }

  void scout() {
    check_capabilities(job_.output, target_->capabilities(), report_.target);
    if (!source_) source_ = open_source(context_, nullptr);
    check_rejects_file();
    const size_t notes = context_.notes().size();
    TargetState state = target_->describe();
    stage_until_sure(state);
    context_.forget_notes_after(notes);
    report_ = {.job = report_.job, .to = report_.to, .target = report_.target};
    if (!source_->can_read_again()) source_.reset();
  }

  // Returns whether the job, or one with its key, has landed.
  bool open_target() {
    database_ = find_database(job_.output.to, job_.output.write.format, context_);
    target_ = database_ ? make_table_target(*database_, context_) : make_file_target(context_);
    report_.target = target_->name();
    if (target_->start_scouting()) scout();
    target_->open();
    check_capabilities(job_.output, target_->capabilities(), report_.target);
    const auto earlier = target_->landed();
    const bool just_now = std::exchange(in_doubt_, false) && report_.receipt;
    if (!earlier) return false;
    const bool own = *earlier == context_.run().id;
    context_.note(
        !own ? fmt::format("job {} has already published with this idempotency key, so nothing is written.", *earlier)
        : just_now ? "the connection dropped during the commit, which holds."
                   : "an earlier attempt at this job had committed, so nothing is written again.");
    report_.status = own ? Report::Status::kPublished : Report::Status::kAlreadyPublished;
    if (own && just_now) report_.rows_written = staged_rows_;
    archive(Archive::resume(*earlier, context_));
    return true;
  }

  void try_once(const std::function<bool()>& record) {
    if (open_target()) return;
    for (const std::string& sql : job_.output.pre_sql) run_hook("--pre-sql", sql);
    TargetState state = target_->describe();
    std::ignore = choose_action(job_.output, state, target_->capabilities(), report_.target);

    if (!source_) source_ = open_source(context_, database_.get());
    const Archive inputs(source_->files(), context_);
    check_rejects_file();
    // These strategies judge the input by its types, so guesses will not do.
    if (!state.columns.empty() &&
        (job_.output.strategy == Strategy::kExact || job_.output.strategy == Strategy::kApplyNewSchema))
      source_->settle();
    stage_until_sure(state);
    for (const std::string& sql : job_.output.post_sql) run_hook("--post-sql", sql);
    target_->verify();
    if (job_.dry_run) {
      report_.status = Report::Status::kDryRun;
      return;
    }

    inputs.prepare();
    context_.progress().committing = true;
    context_.check_stop();
    context_.progress().phase = "committing";
    context_.log(Trace::kNormal, "committing");
    try {
      target_->commit();
    } catch (const TransientError&) {
      in_doubt_ = true;
      throw;
    }
    report_.status = Report::Status::kPublished;
    report_.rows_written = staged_rows_;
    archive(inputs);
    if (record()) forget_commit();
  }

  void run_hook(const std::string& option, const std::string& sql) {
    context_.progress().phase = "running SQL";
    context_.log(Trace::kNormal, "running " + option);
    target_->run_hook(option, sql);
  }

  void check_rejects_file() const {
    if (job_.rejects.file.empty()) return;
    const fs::path rejects = fs::weakly_canonical(fs::absolute(job_.rejects.file));
    const auto real = [](const std::string& path) { return fs::weakly_canonical(fs::absolute(path)); };
    const std::string& to = job_.output.to;
    const fs::path target = real(scheme_of(to).empty() ? to : percent_decoded(to.substr(scheme_of(to).size() + 3)));
    if (target == rejects || real(job_.sources[0]) == rejects ||
        std::ranges::any_of(source_->files(), [&](const std::string& path) { return real(path) == rejects; })) {
      wrong_usage("--rejects {} would overwrite the job's source or destination.", job_.rejects.file);
    }
    if (to.ends_with('/') && rejects.native().starts_with((target / "").native())) {
      wrong_usage("--rejects {} is inside the destination folder, where readers would take it for data.",
                  job_.rejects.file);
    }
  }

  void stage_until_sure(TargetState& state) {
    const size_t notes = context_.notes().size();
    has_staged_ = true;
    try {
      stage(state);
      return;
    } catch (const GuessWrong& guess) {
      context_.log(Trace::kNormal, fmt::format("{}; scanning the whole input and starting again", guess.what()));
    }
    source_->settle();
    context_.forget_notes_after(notes);
    state = target_->describe();
    stage(state);
  }

  void stage(const TargetState& state) {
    const Input input(source_->columns(), context_);
    Plan& plan =
        report_.plan.emplace(make_plan(input.columns, job_.output, state, target_->capabilities(), report_.target));
    const Shaper shaper(input, plan, job_);
    context_.log(Trace::kNormal, fmt::format("staging for {} of {}", mode_name(plan.action), report_.target));
    for (const auto& [name, value] : source_->dialect())
      context_.log(Trace::kVerboseInit, fmt::format("input {}: {}", name, value));
    for (const Column& column : plan.columns)
      context_.log(Trace::kVerboseInit, fmt::format("column {}: {}", in_quotes(column.name), type_name(column.type)));

    const auto stager = target_->stage(plan);
    const ReadPlan read_plan{shaper.wanted(), stager->batch_bytes()};
    Rejects rejects(context_, rejects_file_);
    staged_rows_ = clipped_rows_ = report_.rows_read = report_.rows_rejected = report_.rows_skipped =
        report_.rows_padded = 0;
    source_->read(read_plan, [&](Batch batch) -> Finish {
      shaper.shape(batch);
      Finish write = stager->prepare(batch);
      log_rows(batch);
      std::ranges::stable_sort(batch.bad, {}, [](const BadRow& row) { return row.place.line + row.place.row; });
      const int64_t rows = batch.rows.count;
      batch.rows = {};
      batch.original = nullptr;
      return [&, rows, write = std::move(write), rest = std::move(batch)]() mutable {
        count(rest, rows);
        rejects.add(rest.bad);
        if (write) write();
      };
    });
    for (const auto& notes : {source_->notes(read_plan), input.notes, plan.notes}) {
      for (const std::string& note : notes) context_.note(note);
    }
    rejects.finish(report_.rows_read);
    note_counts(rejects);
    if (staged_rows_ < job_.output.min_rows)
      fail("the input has {}, fewer than --min-rows {}.", counted(staged_rows_, "row"), job_.output.min_rows);
    context_.progress().phase = "finishing";
    const Receipt& receipt = report_.receipt.emplace(stager->finish());
    for (const std::string& sql : receipt.statements) context_.log(Trace::kVerboseInit, sql);
    check_counts(receipt);
  }

  void log_rows(const Batch& batch) {
    for (int64_t row = 0; job_.trace == Trace::kVerboseData && row < batch.rows.count; ++row) {
      std::vector<std::string> values;
      for (const ColumnData& column : batch.rows.columns)
        values.push_back(value_text(*column, row).transform(in_quotes).value_or("NULL"));
      context_.log(Trace::kVerboseData, fmt::format("{}: {}", batch.origins.place(row).describe(), join(values)));
    }
  }

  void count(const Batch& batch, int64_t rows) {
    staged_rows_ += rows;
    report_.rows_rejected += std::ssize(batch.bad);
    report_.rows_skipped += batch.skipped;
    report_.rows_padded += batch.padded;
    clipped_rows_ += batch.clipped;
    context_.progress().rows = report_.rows_read += rows + std::ssize(batch.bad) + batch.skipped;
  }

  void note_counts(const Rejects& rejects) {
    if (report_.rows_skipped > 0)
      context_.note(fmt::format("skipped {} without any value.", counted(report_.rows_skipped, "row")));
    if (report_.rows_padded > 0)
      context_.note(fmt::format("padded {} with NULL.", counted(report_.rows_padded, "short row")));
    if (clipped_rows_ > 0) context_.note(fmt::format("dropped the extra cells of {}.", counted(clipped_rows_, "row")));
    if (rejects.count() == 0) return;
    if (!job_.dry_run) report_.rejects_file = rejects.path();
    context_.note(job_.dry_run
                      ? fmt::format("would set aside {}.", counted(rejects.count(), "bad row"))
                      : fmt::format("set aside {} in {}.", counted(rejects.count(), "bad row"), rejects.path()));
  }

  void check_counts(const Receipt& receipt) const {
    const Output& output = job_.output;
    const std::string rows = counted(staged_rows_, "row");
    if (receipt.rows != staged_rows_)
      fail("{} took {} of {}, maybe because a trigger ignores some.", report_.target, receipt.rows, rows);
    if (staged_rows_ == 0 && receipt.replaces_data && !output.allow_empty) {
      fail("the input has no rows, and would empty {}. If that is meant, pass --allow-empty.", report_.target);
    }

    const int64_t replaced = receipt.rows_replaced.value_or(0);
    if (output.max_shrink_percent && static_cast<double>(replaced - staged_rows_) * 100 >
                                         *output.max_shrink_percent * static_cast<double>(replaced)) {
      fail("{} would replace {}, which shrinks the target by more than --max-shrink {}%.", rows,
           fmt::group_digits(replaced), *output.max_shrink_percent);
    }
  }

  void archive(const Archive& inputs) const {
    try {
      if (!job_.dry_run) inputs.move_files();
    } catch (const std::exception& error) {
      throw Error(
          Error::Kind::kPartial,
          fmt::format(
              "the rows are published, but not all inputs are archived: {}. Finish with: tablepub jobs retry {}",
              error.what(), context_.run().id));
    }
  }

  // The next job tidies up if this fails.
  void forget_commit() {
    try {
      target_->forget_commit();
    } catch (const Error& error) {
      context_.log(Trace::kNormal, error.what());
    }
  }

  Context& context_;
  const Job& job_;
  Report& report_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<Target> target_;
  std::string rejects_file_;
  std::unique_ptr<Source> source_;
  int64_t staged_rows_ = 0;
  int64_t clipped_rows_ = 0;
  bool has_staged_ = false;
  int attempts_with_rows_ = 0;
  bool in_doubt_ = !context_.open_commit.empty();  // A commit was sent, and its answer lost.
};

}  // namespace

void coordinate(Context& context, Report& report, const std::string& default_rejects_file,
                const std::function<bool()>& record) {
  Coordinator(context, report, default_rejects_file).run(record);
}

}  // namespace tablepub
