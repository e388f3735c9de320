#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drives/drive.h"

namespace tablepub {

// What a file target remembers in a hidden JSON file. Most targets never need one.
struct TargetMemory {
  // What the runs of one template pattern have written.
  struct Written {
    // By path under the root: each file's size, and a time in microseconds by which it was complete. That is 0
    // in the commit that writes the file, and then taken from the memory's own time, which is by the drive's clock.
    std::map<std::string, std::pair<int64_t, int64_t>> files;
    std::vector<std::string> text_columns;  // Of those that the pattern names.

    bool operator==(const Written&) const = default;
  };

  // What any of the files says.
  static TargetMemory load(const Drive& drive, std::span<const std::string> paths);
  std::string to_text() const;
  bool operator==(const TargetMemory&) const = default;

  std::map<std::string, std::string> keys;  // The job that landed under each idempotency key.
  std::vector<std::string> recovered_jobs;  // Those that died after their commit point.
  std::map<std::string, Written> written;   // By pattern.
};

}  // namespace tablepub
