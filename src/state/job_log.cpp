#include "state/job_log.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/error.h"
#include "core/repeat.h"
#include "state/ledger.h"

namespace tablepub {

JobLog::JobLog(const std::string& id, Progress& progress) {
  make_folders(path_of(id).parent_path());
  file_ = File(path_of(id), O_RDWR | O_CREAT | O_APPEND, 0600);
  // A look by `jobs list` holds the lock for a moment.
  for (int tries = 0; !file_.try_lock(LOCK_EX); ++tries) {
    if (tries == 20) wrong_usage("job {} is still running.", id);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const std::string flag = path_of(id, ".cancel");
  ::unlink(flag.c_str());
  watcher_ = repeat_every(std::chrono::milliseconds(100), [flag, &progress] {
    if (::access(flag.c_str(), F_OK) == 0) progress.stop = true;
    return true;
  });
}

void JobLog::write(const std::string& line) const noexcept {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const std::string text = fmt::format("{:%FT%T}Z {}\n", now, line);
  std::ignore = ::write(file_.descriptor(), text.data(), text.size());
}

fs::path JobLog::path_of(const std::string& id, std::string_view extension) {
  return state_folder() / "logs" / (id + std::string(extension));
}

bool JobLog::is_running(const std::string& id) {
  const File file = File::try_open(path_of(id), O_RDONLY);
  return file && !file.try_lock(LOCK_SH);
}

void JobLog::ask_to_cancel(const std::string& id) { const File flag(path_of(id, ".cancel"), O_WRONLY | O_CREAT); }

}  // namespace tablepub
