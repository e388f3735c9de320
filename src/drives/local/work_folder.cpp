#include "drives/local/work_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/error.h"

namespace tablepub {
namespace {

constexpr const char* kSuffix = ".tablepub-work";

// A mount point cannot be exchanged, and exchanging the current folder would strand the user's shell.
bool must_work_inside(const fs::path& folder) {
  const auto status = status_of(folder);
  if (!status) return false;
  if (status_of(folder / kSuffix)) return true;
  if (status_of(WorkFolder::beside(folder))) return false;
  struct statx extended{};
  const bool mounted =
      ::statx(AT_FDCWD, folder.c_str(), 0, 0, &extended) == 0 && (extended.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  const bool holds_cwd = (fs::current_path().string() + '/').starts_with(folder.string() + '/');
  return mounted || holds_cwd || status->st_dev != status_of(folder.parent_path()).value_or(*status).st_dev ||
         ::access(folder.parent_path().c_str(), W_OK) != 0;
}

}  // namespace

fs::path WorkFolder::beside(const fs::path& target) {
  // Targets with one long prefix share a lock, which is harmless.
  return target.parent_path() / ("." + target.filename().string().substr(0, 200) + kSuffix);
}

WorkFolder::WorkFolder(const Claim& claim, Context& context) {
  const fs::path target = claim.path;
  beside_ = claim.scope == Claim::Scope::kFile || (claim.scope == Claim::Scope::kFolder && !must_work_inside(target));
  path_ = beside_ ? beside(target) : target / kSuffix;
  for (fs::path parent = path_.parent_path(); !status_of(parent); parent = parent.parent_path())
    made_.push_back(parent);
  try {
    context.wait_for("another job on " + claim.path, [&] { return try_lock_folders(claim) && try_lock(claim); });
    for (const fs::path& folder : made_) sync_path(folder.parent_path());
  } catch (...) {
    release();
    throw;
  }
}

// A job that may exchange a folder must not run beside jobs on paths within it.
bool WorkFolder::try_lock_folders(const Claim& claim) {
  folder_locks_.clear();
  for (fs::path folder = claim.path; folder.has_relative_path(); folder = folder.parent_path()) {
    File file = File::try_open(folder, O_RDONLY | O_DIRECTORY);
    if (!file) continue;
    const bool whole = claim.scope == Claim::Scope::kFolder && folder == claim.path;
    if (::flock(file.descriptor(), (whole ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) {
      if (!file.is_at(folder)) return false;
      folder_locks_.push_back(std::move(file));
    } else if (errno == EWOULDBLOCK && (whole || status_of(beside(folder)))) {
      // Without a work folder, the lock is another program's, such as flock(1) around this one.
      folder_locks_.clear();
      return false;
    }
  }
  return true;
}

bool WorkFolder::try_lock(const Claim& claim) {
  make_folders(path_.parent_path());
  if (::mkdir(path_.c_str(), 0777) != 0 && errno != EEXIST && errno != ENOENT)
    fail_errno("write in", path_.parent_path().native());
  const auto status = status_of(path_);
  const auto parent = status_of(path_.parent_path());
  if (!status || !parent) return false;
  // In a folder such as /tmp, anyone could have planted a journal.
  if (!S_ISDIR(status->st_mode) || ((parent->st_mode & S_ISVTX) != 0 && status->st_uid != ::geteuid())) {
    fail("cannot lock {}: {} belongs to someone else.", claim.path, path_.string());
  }
  File lock = File::try_open(path_ / "lock", O_RDWR | O_CREAT | O_NOFOLLOW);
  if (!lock && errno == ENOENT) return false;
  if (!lock && errno != EACCES) fail_errno("write in", path_.native());
  if (!lock) lock = File(path_ / "lock", O_RDONLY);
  // The last holder removes the file, so a lock on one that has gone is no lock.
  if (lock.try_lock(LOCK_EX) && lock.is_at(path_ / "lock")) {
    lock_ = std::move(lock);
  } else {
    folder_locks_.clear();
  }
  return static_cast<bool>(lock_);
}

void WorkFolder::clear() const noexcept {
  std::error_code ignored;
  for (fs::directory_iterator entry(path_, ignored); entry != fs::directory_iterator(); entry.increment(ignored)) {
    if (entry->path().filename() != "lock") fs::remove_all(entry->path(), ignored);
  }
}

void WorkFolder::release() noexcept {
  if (lock_) ::unlink((path_ / "lock").c_str());
  ::rmdir(path_.c_str());
  for (const fs::path& folder : made_) ::rmdir(folder.c_str());
}

}  // namespace tablepub
