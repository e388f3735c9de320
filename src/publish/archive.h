#pragma once

#include <string>
#include <vector>

#include "core/context.h"
#include "drives/drive.h"

namespace tablepub {

// For --archive-to: moves the input files away once they are published.
class Archive {
 public:
  // Remembers the files as they are when the job opens them.
  Archive(const std::vector<std::string>& files, Context& context);
  // What a job that died after its commit had left to move.
  static Archive resume(const std::string& job, Context& context);

  // Before the commit: makes the folder, and saves the list beside the job's log.
  void prepare() const;
  // A file that has changed since it was read stays. One in the archive with the same name is never replaced.
  void move_files() const;

 private:
  const Drive& drive_of(const std::string& path) const;

  mutable std::map<std::string, std::shared_ptr<const Drive>> drives_;  // By source.
  Context& context_;
  std::string job_;
  std::vector<Entry> files_;
};

}  // namespace tablepub
