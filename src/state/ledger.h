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
// The same, made if it is missing. Jobs name users' files and hold their SQL, so only its owner may enter.
fs::path private_state_folder();

struct JobRecord {
  Run run;
  std::string status;  // running, published, failed, cancelled, partial, or interrupted if its process died.
  std::string folder;  // The working directory.
  Request request;
  std::string report;       // JSON; empty until it ends.
  std::string open_commit;  // See Context.
};

// The jobs that have run here.
class Ledger {
 public:
  Ledger();

  // Records a new job, or another attempt at one.
  void start(const Run& run, const Request& request);
  // These are durable when they return.
  void set_open_commit(const std::string& id, const std::string& transaction);
  void finish(const std::string& id, const std::string& status, const std::string& report);

  std::vector<JobRecord> latest(int64_t count) const;
  // By an id, a part of one that no other has, or "last".
  JobRecord find(const std::string& id) const;

 private:
  std::vector<JobRecord> select(const std::string& condition, std::span<const std::string> parameters) const;

  sqlite::Connection connection_;
};

}  // namespace tablepub
