#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/workers.h"

namespace tablepub {

// What a front end shares with a running job. Any thread may use it.
struct Progress {
  std::atomic<bool> stop = false;
  std::atomic<bool> committing = false;  // A stop then waits.
  std::atomic<const char*> phase = "starting";
  std::atomic<int64_t> bytes_total = 0;
  std::atomic<int64_t> bytes_done = 0;
  std::atomic<int64_t> rows = 0;
  std::function<void(const std::string&)> announce;  // For news that cannot wait for the report.
  std::function<std::optional<std::string>(const std::string& prompt)> ask_secret;  // Null without a terminal.
};

using Instant = std::chrono::sys_time<std::chrono::microseconds>;

// A job's identity, which its retries share.
struct Run {
  std::string id;
  Instant started;

  // Ids sort by time.
  static Run start_now();
};

// One run's threads, budget, notes and log.
class Context {
 public:
  using Log = std::function<void(const std::string&)>;

  Context(const Job& job, Run run, Progress& progress, Log log = nullptr);

  const Job& job() const { return job_; }
  const Run& run() const { return run_; }
  Progress& progress() { return progress_; }
  Workers& workers() { return workers_; }
  // The bytes that rows in memory may take; the rest of --memory is for code, threads' buffers and the allocator.
  int64_t row_budget() const;
  std::string temp_dir() const;

  void check_stop() const;
  // Tries `acquire` until it succeeds or the job is cancelled, and tells the user what it waits for.
  void wait_for(const std::string& what, const std::function<bool()>& acquire);

  // Something that the user should know. It is logged too, so it holds no row values.
  void note(const std::string& text);
  std::vector<std::string> notes();
  // A pass that starts again makes its own notes.
  void forget_notes_after(size_t count);
  void log(Trace level, const std::string& text);

  // Where the target cannot remember a commit: the transaction that was about to commit, until its outcome is known.
  std::string open_commit;
  std::function<void()> save_open_commit = [] {};
  std::map<std::string, std::string> typed_passwords;  // By location.

 private:
  const Job& job_;
  Run run_;
  Progress& progress_;
  Log log_;
  std::mutex mutex_;
  std::vector<std::string> notes_;
  Workers workers_;
};

}  // namespace tablepub
