#include "publish/publish.h"

#include <nlohmann/json.hpp>

#include "core/options.h"
#include "core/text.h"
#include "drives/drive.h"
#include "publish/coordinator.h"
#include "state/job_log.h"
#include "state/ledger.h"

namespace tablepub {
namespace {

// A job's entry in the ledger, and its log. Without a usable state folder the job runs all the same.
class Record {
 public:
  Record(const Run& run, const Request& request, Progress& progress, bool required) {
    try {
      ledger_.emplace();
      log_.emplace(run.id, progress);
      ledger_->start(run, request);
    } catch (const std::exception& error) {
      if (required) throw;
      ledger_.reset();
      log_.reset();
      problem_ = fmt::format(
          "this job is not in the ledger, so `jobs retry` cannot repeat it: {}. Set TABLEPUB_HOME to a writable "
          "folder.",
          error.what());
    }
  }

  const std::string& problem() const { return problem_; }

  void log(const std::string& line) const {
    if (log_) log_->write(line);
  }

  // Returns false if the ledger may still have the job as unfinished.
  bool save(const Report& report) {
    if (!ledger_ || saved_) return true;
    try {
      ledger_->finish(report.job, report.status_name(), to_text(report.to_json(/*values=*/false), -1));
      return saved_ = true;
    } catch (const Error& error) {
      log(error.what());
      return false;
    }
  }

 private:
  std::optional<Ledger> ledger_;
  std::optional<JobLog> log_;
  std::string problem_;
  bool saved_ = false;
};

// An unknown scheme is refused before the ledger sees its URL, which may hold a password.
void check_locations(const Job& job) {
  if (job.output.to.empty()) wrong_usage("name the destination with --to.");
  if (scheme_of(job.output.to) != "sqlite") std::ignore = locate(job.output.to);
  for (const std::string& source : job.sources) std::ignore = locate(source);
  std::ignore = locate(job.read.archive_to);
}

void run_job(const Request& request, const Run& run, Progress& progress, bool is_retry, Report& report) {
  const auto start = std::chrono::steady_clock::now();
  const Job job = make_job(request);
  check_locations(job);
  report.to = job.output.to;
  std::optional<Record> record;
  if (!job.dry_run) {
    record.emplace(run, request, progress, is_retry);
    report.job = run.id;
  }
  Context context(job, run, progress, [&](const std::string& line) {
    if (record) record->log(line);
  });
  const bool recorded = record && record->problem().empty();
  if (is_retry && std::ranges::contains(job.sources, "-"))
    context.note("standard input is not kept, so a retry reads it anew.");
  if (record && !recorded) context.note(record->problem());
  context.log(Trace::kTerse,
              fmt::format("{} {} to {}", is_retry ? "retrying" : "publishing", list_some(job.sources), job.output.to));
  const auto save = [&] {
    report.notes = context.notes();
    report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return !record || record->save(report);
  };
  try {
    coordinate(context, report, recorded ? JobLog::path_of(run.id, ".rejects.jsonl") : "", save);
  } catch (const std::exception& error) {
    report.set_error(error);
    if (progress.stop && report.status == Report::Status::kFailed)
      report.set_error(Error(Error::Kind::kCancelled, "the job was cancelled."));
    context.log(Trace::kTerse,
                "error: " + (job.trace == Trace::kVerboseData ? report.error : report.error_without_value()));
  }
  save();
  context.log(Trace::kTerse, fmt::format("{}: {} read, {} written, {} rejected", report.status_name(),
                                         counted(report.rows_read, "row"), report.rows_written, report.rows_rejected));
}

Report guarded(const std::function<void(Report&)>& action) {
  Report report;
  try {
    action(report);
  } catch (const std::exception& error) {
    report.set_error(error);
  }
  return report;
}

}  // namespace

Report publish(const Request& request, Progress& progress) {
  return guarded([&](Report& report) { run_job(request, Run::start_now(), progress, false, report); });
}

Report retry(const std::string& id, Progress& progress) {
  return guarded([&](Report& report) {
    const JobRecord record = Ledger().find(id);
    if (record.status == "running") wrong_usage("job {} is still running.", record.run.id);
    if (record.status.ends_with("published")) {
      report = {.job = record.run.id,
                .status = Report::Status::kAlreadyPublished,
                .notes = {"this job has published already, so nothing is written."},
                .to = record.request.options.at("to").at(0)};
      return;
    }
    fs::current_path(record.folder);
    run_job(record.request, record.run, progress, true, report);
  });
}

}  // namespace tablepub
