#include "publish/publish.h"

#include <nlohmann/json.hpp>

#include "core/options.h"
#include "core/text.h"
#include "core/url.h"
#include "databases/database.h"
#include "drives/drive.h"
#include "publish/coordinator.h"
#include "state/connections.h"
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

  void save_open_commit(const std::string& job, const std::string& transaction) {
    if (ledger_) ledger_->set_open_commit(job, transaction);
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

Job checked_job(const Request& request) {
  Job job = make_job(request);
  if (job.output.to.empty()) wrong_usage("name the destination with --to.");
  resolve_connections(job);
  check_location(job.output.to);
  for (const std::string& source : job.sources) check_location(source);
  check_location(job.read.archive_to);
  if (!scheme_of(job.rejects.file).empty()) wrong_usage("--rejects takes a local path.");
  return job;
}

Request without_passwords(Request request) {
  for (std::string& source : request.sources) source = without_secrets(source);
  for (std::string& to : request.options["to"]) to = without_secrets(to);
  if (const auto archive = request.options.find("archive-to"); archive != request.options.end())
    archive->second[0] = without_secrets(archive->second[0]);
  return request;
}

// `earlier` is the job's record if this is a retry.
void run_job(const Request& with_secrets, const JobRecord* earlier, Progress& progress, Report& report) {
  const auto start = std::chrono::steady_clock::now();
  const bool is_retry = earlier != nullptr;
  const Run run = is_retry ? earlier->run : Run::start_now();
  const Job job = checked_job(with_secrets);
  const Request request = without_passwords(with_secrets);
  report.to = request.options.at("to").at(0);
  std::optional<Record> record;
  if (!job.dry_run) {
    record.emplace(run, request, progress, is_retry);
    report.job = run.id;
  }
  Context context(job, run, progress, [&](const std::string& line) {
    if (record) record->log(line);
  });
  if (is_retry) context.open_commit = earlier->open_commit;
  context.save_open_commit = [&] {
    if (record) record->save_open_commit(run.id, context.open_commit);
  };
  const bool recorded = record && record->problem().empty();
  if (is_retry && std::ranges::contains(job.sources, "-"))
    context.note("standard input is not kept, so a retry reads it anew.");
  if (record && !recorded) context.note(record->problem());
  context.log(Trace::kTerse,
              fmt::format("{} {} to {}", is_retry ? "retrying" : "publishing", list_some(request.sources), report.to));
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
  return guarded([&](Report& report) { run_job(request, nullptr, progress, report); });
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
    run_job(record.request, &record, progress, report);
  });
}

}  // namespace tablepub
