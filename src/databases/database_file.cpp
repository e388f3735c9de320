#include "databases/database_file.h"

#include "core/text.h"
#include "core/url.h"
#include "drives/local/local_drive.h"
#include "drives/local/work_folder.h"

namespace tablepub {

DatabaseFile::DatabaseFile(const std::string& location, Context& context) : context_(context) {
  const std::string scheme = scheme_of(location);
  path_ = scheme.empty() ? location : percent_decoded(location.substr(scheme.size() + 3));
  if (path_.empty() || path_ == "-" || path_.ends_with('/'))
    wrong_usage("a SQLite or DuckDB database is a file, such as shop.db or duckdb:///data/shop.");
  for (const char* token : {"{{", "[YY", "[MM]", "[DD]", "@executionid"}) {
    if (path_.contains(token))
      wrong_usage("tokens such as {} work in the paths of files and folders, not of databases.", token);
  }
}

void DatabaseFile::require() const {
  if (!local_drive()->stat(path_)) fail("{} does not exist.", path_);
}

bool DatabaseFile::claim() {
  // The work folder also tells of a job that is making the file now, or died doing so.
  if (!context_.job().dry_run && (!local_drive()->stat(path_) || status_of(WorkFolder::beside(fs::absolute(path_))))) {
    workspace_ = local_drive()->claim({path_}, context_);
  }
  const bool exists = local_drive()->stat(path_).has_value();
  if (exists) workspace_.reset();
  if (workspace_) staged_ = workspace_->new_file(path_);
  return exists;
}

void DatabaseFile::commit(std::initializer_list<const char*> journals) {
  if (!workspace_) return;
  for (const char* suffix : journals) fs::remove(path_ + suffix);
  workspace_->prepare({.puts = {{staged_, path_}}, .must_be_new = true});
  workspace_->commit();
}

void DatabaseFile::forget_commit() {
  if (workspace_) workspace_->forget_commit();
}

}  // namespace tablepub
