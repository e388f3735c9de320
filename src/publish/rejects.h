#pragma once

#include <span>
#include <string>

#include "core/batch.h"
#include "core/context.h"
#include "drives/local/file.h"

namespace tablepub {

// Takes bad rows in input order: fails at the first, or sets them aside up to the job's limit.
class Rejects {
 public:
  // `path` is where they go in the end. Until then they wait in a temporary file, since the job may start again.
  Rejects(Context& context, std::string path)
      : context_(context), options_(context.job().rejects), path_(std::move(path)) {}

  void add(std::span<const BadRow> rows);
  // Writes the file, and applies a limit in percent.
  void finish(int64_t rows_read);

  int64_t count() const { return count_; }
  const std::string& path() const { return path_; }

 private:
  void save();
  [[noreturn]] void refuse(const std::string& limit);

  Context& context_;
  const RejectOptions& options_;
  std::string path_;
  File spool_;
  int64_t count_ = 0;
  BadRow first_;
};

}  // namespace tablepub
