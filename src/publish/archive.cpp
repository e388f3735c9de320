#include "publish/archive.h"

#include <fcntl.h>

#include <fstream>

#include "core/text.h"
#include "drives/local/local_drive.h"
#include "state/job_log.h"

namespace tablepub {
namespace {

constexpr std::string_view kListExtension = ".archive";

// `key=value` folders are part of a file's data, so they go with it.
fs::path place_for(const fs::path& file, const Context& context) {
  fs::path place = locate(context.job().read.archive_to).path;
  for (const fs::path& folder : file.parent_path()) {
    if (folder.native().contains('=')) place /= folder;
  }
  return place / file.filename();
}

void move_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return;
  if (error != std::errc::cross_device_link)
    fail("cannot move {} to {}: {}", from.string(), to.string(), error.message());
  const fs::path partial = to.parent_path() / ('.' + to.filename().string() + ".part");
  fs::copy_file(from, partial, fs::copy_options::overwrite_existing);
  sync_path(partial);
  rename_path(partial, to);
  sync_path(to.parent_path());
  fs::remove(from);
}

}  // namespace

Archive::Archive(const std::vector<std::string>& files, Context& context) : context_(context), job_(context.run().id) {
  if (context.job().read.archive_to.empty()) return;
  for (const std::string& path : files) {
    std::error_code unknown;
    if (fs::equivalent(fs::absolute(path).parent_path(), place_for(path, context).parent_path(), unknown)) {
      wrong_usage("{} is in the --archive-to folder already. Name another folder.", path);
    }
    if (const auto entry = local_drive().stat(path)) files_.push_back(*entry);
  }
}

void Archive::prepare() const {
  if (files_.empty()) return;
  make_folders(locate(context_.job().read.archive_to).path);
  std::string list;
  for (const Entry& file : files_)
    list += fmt::format("{} {} {}{}", file.size, file.modified.time_since_epoch().count(), file.path, '\0');
  if (const File out = File::try_open(JobLog::path_of(job_, kListExtension), O_WRONLY | O_CREAT | O_TRUNC)) {
    out.write(list);
    out.sync();
  }
}

Archive Archive::resume(const std::string& job, Context& context) {
  Archive archive({}, context);
  if (context.job().read.archive_to.empty()) return archive;
  archive.job_ = job;
  std::ifstream list(JobLog::path_of(job, kListExtension));
  Entry file;
  for (int64_t micros = 0; std::getline((list >> file.size >> micros).ignore(), file.path, '\0');) {
    file.modified = Instant(std::chrono::microseconds(micros));
    archive.files_.push_back(file);
  }
  return archive;
}

void Archive::move_files() const {
  if (files_.empty()) return;
  for (const Entry& file : files_) {
    const auto now = local_drive().stat(file.path);
    if (!now) continue;
    if (now->size != file.size || now->modified != file.modified) {
      context_.note(fmt::format(
          "{} changed after it was opened, so it is not archived. --min-age skips files that are still being written.",
          file.path));
      continue;
    }
    fs::path to = place_for(file.path, context_);
    const std::string name = to.filename();
    const size_t dot = std::min(name.size(), name.find('.', 1));
    for (int copy = 2; status_of(to); ++copy)
      to.replace_filename(fmt::format("{}-{}{}", name.substr(0, dot), copy, name.substr(dot)));
    make_folders(to.parent_path());
    move_file(file.path, to);
  }
  std::error_code ignored;
  fs::remove(JobLog::path_of(job_, kListExtension), ignored);
}

}  // namespace tablepub
