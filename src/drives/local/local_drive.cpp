#include "drives/local/local_drive.h"

#include <arrow/io/file.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "drives/local/file.h"
#include "drives/local/local_workspace.h"

namespace tablepub {
namespace {

std::vector<std::string> glob_one_level(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, &globfree);
  // A folder that cannot be read must not pass for one without matches.
  const auto on_error = [](const char* /*path*/, int error) { return error == ENOENT || error == ENOTDIR ? 0 : 1; };
  const int result = ::glob(pattern.c_str(), GLOB_BRACE | GLOB_TILDE, on_error, &found);
  if (result != 0 && result != GLOB_NOMATCH) fail_errno("list", pattern);
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

// `**/` stands for any number of folders.
std::vector<std::string> glob_any_level(const std::string& pattern) {
  const size_t deep = pattern.find("**/");
  if (deep == std::string::npos) return glob_one_level(pattern);
  std::vector<std::string> paths;
  for (std::string folders = pattern.substr(0, deep); folders.empty() || !glob_one_level(folders).empty();
       folders += "*/") {
    std::ranges::move(glob_any_level(folders + pattern.substr(deep + 3)), std::back_inserter(paths));
  }
  return paths;
}

class LocalDrive : public Drive {
 public:
  Traits traits() const override { return {.exchanges_folders = true}; }

  std::optional<Entry> stat(const std::string& path) const override {
    using namespace std::chrono;
    struct stat status{};
    if (::stat(path.empty() ? "." : path.c_str(), &status) != 0) {
      if (errno != ENOENT && errno != ENOTDIR) fail_errno("look at", path);
      return std::nullopt;
    }
    const auto kind = S_ISDIR(status.st_mode)   ? Entry::Kind::kFolder
                      : S_ISREG(status.st_mode) ? Entry::Kind::kFile
                                                : Entry::Kind::kStream;
    return Entry{path, kind, status.st_size,
                 Instant(seconds(status.st_mtim.tv_sec) + microseconds(status.st_mtim.tv_nsec / 1000)),
                 fmt::format("{:x}:{:x}", status.st_dev, status.st_ino)};
  }

  std::vector<Entry> list(const std::string& folder) const override {
    std::vector<Entry> files;
    const fs::path top = folder.empty() ? "./" : folder;
    if (!stat(top)) return files;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(top, fs::directory_options::follow_directory_symlink, error);
         !error && entry != fs::end(entry); entry.increment(error)) {
      const std::string name = entry->path().filename();
      // A partition may be a link to other storage. Other links lead out of the table.
      if (name.starts_with('.') || name == "lost+found" || (entry->is_symlink() && !name.contains('=')))
        entry.disable_recursion_pending();
      auto file = stat(folder + entry->path().native().substr(top.native().size()));
      if (file && file->kind == Entry::Kind::kFile) files.push_back(std::move(*file));
    }
    if (error) fail("cannot list {}: {}", top.string(), error.message());
    std::ranges::sort(files, {}, &Entry::path);
    return files;
  }

  std::vector<Entry> glob(const std::string& pattern) const override {
    std::vector<Entry> entries;
    for (const std::string& path : glob_any_level(pattern)) {
      if (auto entry = stat(path)) entries.push_back(std::move(*entry));
    }
    return entries;
  }

  InputFile input(const Entry& file) const override {
    return {file.path, file.size,
            [path = file.path] { return unwrap(arrow::io::ReadableFile::Open(path), "cannot read " + path); }};
  }

  void remove(const std::string& path) const override {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail_errno("remove", path);
  }

  std::unique_ptr<Workspace> claim(const Claim& claim, Context& context) const override {
    return make_local_workspace(claim, context);
  }
};

}  // namespace

std::shared_ptr<const Drive> local_drive() { return std::make_shared<LocalDrive>(); }

}  // namespace tablepub
