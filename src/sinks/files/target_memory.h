#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drives/drive.h"

namespace tablepub {

// What a file target remembers in a hidden JSON file. Most targets never need one.
struct TargetMemory {
  static TargetMemory load(const Drive& drive, const std::string& path);
  std::string to_text() const;
  bool operator==(const TargetMemory&) const = default;

  std::map<std::string, std::string> keys;  // The job that landed under each idempotency key.
  std::vector<std::string> recovered_jobs;  // Those that died after their commit point.
  // For each template pattern, the sizes of the files that its runs wrote, by path under the root.
  std::map<std::string, std::map<std::string, int64_t>> written;
};

}  // namespace tablepub
