#pragma once

#include <string>
#include <thread>

#include "core/context.h"
#include "drives/local/file.h"

namespace tablepub {

// A running job's log. The job holds a lock on it, which shows others that it is alive, and watches for their
// request to cancel.
class JobLog {
 public:
  JobLog(const std::string& id, Progress& progress);

  // A log that cannot be written does not fail the job.
  void write(const std::string& line) const noexcept;

  // In the state folder.
  static fs::path path_of(const std::string& id, std::string_view extension = ".log");
  static bool is_running(const std::string& id);
  static void ask_to_cancel(const std::string& id);

 private:
  File file_;
  std::jthread watcher_;
};

}  // namespace tablepub
