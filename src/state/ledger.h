#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/context.h"
#include "databases/sqlite/connection.h"
#include "drives/local/file.h"

namespace tablepub {

// $TABLEPUB_HOME, else tablepub in the XDG state folder.
fs::path state_folder();

struct JobRecord {
  Run run;
  std::string status;  // running, published, failed, cancelled, partial, or interrupted if its process died.
  std::string folder;  // The working directory.
  Request request;
  std::string report;  // JSON; empty until it ends.
};

// The jobs that have run here.
class Ledger {
 public:
  Ledger();

  // Records a new job, or another attempt at one.
  void start(const Run& run, const Request& request);
  // Durable when it returns.
  void finish(const std::string& id, const std::string& status, const std::string& report);

  std::vector<JobRecord> latest(int64_t count) const;
  // By an id, a part of one that no other has, or "last".
  JobRecord find(const std::string& id) const;

 private:
  std::vector<JobRecord> select(const std::string& condition, std::span<const std::string> parameters) const;

  sqlite::Connection connection_;
};

}  // namespace tablepub
