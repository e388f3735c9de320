#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "drives/drive.h"

namespace tablepub {

// The file of an embedded database. A new one is built aside, so that a failed job leaves no file.
class DatabaseFile {
 public:
  DatabaseFile(const std::string& location, Context& context);

  const std::string& path() const { return path_; }
  std::string identity() const { return std::filesystem::weakly_canonical(std::filesystem::absolute(path_)); }
  void require() const;
  // Returns whether the file exists. If not, no other job can make it from now on.
  bool claim();
  bool is_new() const { return workspace_ != nullptr; }
  // Where to build a new one. Empty in a dry run.
  const std::string& staged() const { return staged_; }
  // Puts a new, closed database in place. Files with these suffixes would be taken for its journal.
  void commit(std::initializer_list<const char*> journals);
  void forget_commit();

 private:
  Context& context_;
  std::string path_;
  std::unique_ptr<Workspace> workspace_;
  std::string staged_;
};

}  // namespace tablepub
