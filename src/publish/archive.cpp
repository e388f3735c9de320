#include "publish/archive.h"

#include <fcntl.h>

#include <fstream>

#include "core/text.h"
#include "drives/local/file.h"
#include "state/job_log.h"

namespace tablepub {
namespace {

constexpr std::string_view kListExtension = ".archive";

// `key=value` folders are part of a file's data, so they go with it.
fs::path place_for(const fs::path& file, const Context& context) {
  fs::path place = path_of(context.job().read.archive_to);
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

std::unique_ptr<Workspace> claim_archive(const Location& archive, Context& context) {
  // On a server it gets a lock of its own, since the job may hold that of the folder.
  return archive.drive->claim(
      {fs::path(archive.path) / (is_local(archive.path) ? "" : "archive"), Claim::Scope::kUnderFolder}, context);
}

void copy_into(Workspace& workspace, const std::string& staged, const InputFile& file) {
  const auto stream = file.open();
  for (auto block = unwrap(stream->Read(4 << 20), file.name); block->size() > 0;
       block = unwrap(stream->Read(4 << 20), file.name))
    workspace.append(staged, std::string_view(*block));
  workspace.append(staged, "");
  workspace.close(staged);
}

}  // namespace

Archive::Archive(const std::vector<std::string>& files, Context& context) : context_(context), job_(context.run().id) {
  if (context.job().read.archive_to.empty()) return;
  for (const std::string& path : files) {
    std::error_code unknown;
    const fs::path folder = place_for(path, context).parent_path();
    if (is_local(path) ? fs::equivalent(fs::absolute(path).parent_path(), folder, unknown)
                       : fs::path(path).parent_path() == folder) {
      wrong_usage("{} is in the --archive-to folder already. Name another folder.", path);
    }
    if (drive_of(path).traits().is_read_only) wrong_usage("{} can only be read, so it cannot be archived.", path);
    if (const auto entry = drive_of(path).stat(path)) files_.push_back(*entry);
  }
}

// A file's path says less than its source, which may have keys and an endpoint.
const Drive& Archive::drive_of(const std::string& path) const {
  const std::string source =
      is_local(path) ? "" : std::ranges::max(context_.job().sources, {}, [&](const std::string& own) {
        return std::ranges::mismatch(path, path_of(own)).in1 - path.begin();
      });
  std::shared_ptr<const Drive>& drive = drives_[source];
  if (!drive) drive = locate(source, context_).drive;
  return *drive;
}

void Archive::prepare() const {
  if (files_.empty()) return;
  if (is_local(context_.job().read.archive_to)) make_folders(path_of(context_.job().read.archive_to));
  // A wrong key or a missing right should show before the commit.
  if (!is_local(context_.job().read.archive_to))
    claim_archive(locate(context_.job().read.archive_to, context_), context_);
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
  const Location archive = locate(context_.job().read.archive_to, context_);
  // Unless both ends are local, the files are copied in one commit, and then removed.
  std::unique_ptr<Workspace> workspace;
  Changes copies{.must_be_new = true};
  std::vector<std::string> copied;
  std::set<std::string> taken;
  for (const Entry& file : files_) {
    const auto now = drive_of(file.path).stat(file.path);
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
    for (int copy = 2; archive.drive->stat(to) || !taken.insert(to).second; ++copy)
      to.replace_filename(fmt::format("{}-{}{}", name.substr(0, dot), copy, name.substr(dot)));
    if (is_local(file.path) && is_local(to)) {
      make_folders(to.parent_path());
      move_file(file.path, to);
      continue;
    }
    if (!workspace) workspace = claim_archive(archive, context_);
    copies.puts.push_back({workspace->new_file(to), to});
    copy_into(*workspace, copies.puts.back().staged, drive_of(file.path).input(*now));
    copied.push_back(file.path);
  }
  if (workspace) {
    workspace->prepare(copies);
    workspace->commit();
    workspace->forget_commit();
  }
  for (const std::string& path : copied) drive_of(path).remove(path);
  std::error_code ignored;
  fs::remove(JobLog::path_of(job_, kListExtension), ignored);
}

}  // namespace tablepub
