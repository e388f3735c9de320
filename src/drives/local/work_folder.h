#pragma once

#include <vector>

#include "drives/drive.h"
#include "drives/local/file.h"

namespace tablepub {

// The hidden folder in which a job stages, on the target's file system. Holding it is holding the target's lock.
// The operating system drops the lock when its process dies.
class WorkFolder {
 public:
  // The claim's path is absolute, without links or a final slash.
  WorkFolder(const Claim& claim, Context& context);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  // Removes the folder and the parents made for it, if they are empty.
  ~WorkFolder() { release(); }

  const fs::path& path() const { return path_; }
  // Whether it lies outside the claimed folder, which can then be exchanged.
  bool is_beside() const { return beside_; }
  // Removes all but the lock. Failures are left for the next job.
  void clear() const noexcept;

  static fs::path beside(const fs::path& target);

 private:
  bool try_lock(const Claim& claim);
  bool try_lock_folders(const Claim& claim);
  void release() noexcept;

  fs::path path_;
  bool beside_ = true;
  std::vector<fs::path> made_;  // Innermost first.
  File lock_;
  std::vector<File> folder_locks_;
};

}  // namespace tablepub
