#pragma once

#include <optional>
#include <string>

#include "databases/database.h"

namespace tablepub {

// The table `_tablepub`: a row for each job that landed, written in the job's own transaction.
// Where DDL commits by itself it is also the journal: `pending` says what is left to do after the commit.
class Marks {
 public:
  static constexpr const char* kName = "_tablepub";

  struct Mark {
    std::string job;
    std::string pending;
  };

  Marks(Database& database, const Table& target, Context& context);

  // This job's mark, or one with its idempotency key.
  std::optional<Mark> find();
  std::vector<Mark> unfinished();
  // Fails if the job has a key that it could not record.
  void require_for_key();
  // Returns false if this user may not.
  bool write(const std::string& pending);
  void set_pending(const std::string& job, const std::string& pending);
  void erase(const std::string& job);

 private:
  bool provide(bool now);
  std::vector<Mark> select(const std::string& condition);

  Database& database_;
  Context& context_;
  Table table_;
  std::string target_;  // As the marks name it.
};

}  // namespace tablepub
