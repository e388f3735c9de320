#include "drives/local/folder_twin.h"

#include <unistd.h>

#include <algorithm>

namespace tablepub {
namespace {

// Beyond this, linking would cost more than the job itself.
constexpr size_t kMostLinks = 20'000;

bool can_exchange(const fs::path& twin) {
  const fs::path probe = twin.string() + "-probe";
  make_folders(probe);
  return try_exchange(twin, probe);
}

// The entries that stay, relative to the folder: files, and folders that were empty already.
bool list_kept(const fs::path& folder, const std::set<fs::path>& replaced, const std::set<fs::path>& removals,
               std::vector<fs::path>& files, std::set<fs::path>& folders) {
  const dev_t device = status_of(folder).value().st_dev;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (entry->is_directory() && entry->is_symlink() && path.filename().native().contains('=')) return false;
    if (entry->is_directory() && !entry->is_symlink()) {
      // The old tree is deleted afterwards, which must never reach into another mount.
      if (status_of(path).value().st_dev != device || ::access(path.c_str(), R_OK | W_OK | X_OK) != 0) return false;
      if (fs::is_empty(path)) folders.insert(path.lexically_relative(folder));
    } else if (!removals.contains(path) && !replaced.contains(path)) {
      files.push_back(path.lexically_relative(folder));
      if (files.size() > kMostLinks) return false;
    }
  }
  return !error;
}

}  // namespace

bool build_twin(const fs::path& folder, const fs::path& twin, std::span<const Journal::Step> moves,
                const std::set<fs::path>& removals, std::vector<fs::path>& built) {
  make_folders(twin);
  const auto status = status_of(folder);
  std::vector<fs::path> kept;
  std::set<fs::path> folders;
  if (status) {
    std::set<fs::path> replaced;
    for (const auto& move : moves) replaced.insert(move.to);
    // A folder that its owner would lose is changed in place.
    const bool ours = status->st_uid == ::geteuid() || ::geteuid() == 0;
    if (!S_ISDIR(status->st_mode) || !ours || !can_exchange(twin) ||
        !list_kept(folder, replaced, removals, kept, folders))
      return false;
    copy_access(folder, twin);
  }

  const auto add_parents = [&](fs::path path) {
    while (!(path = path.parent_path()).empty() && folders.insert(path).second) {
    }
  };
  for (const fs::path& empty : std::set(folders)) add_parents(empty);
  for (const fs::path& file : kept) add_parents(file);
  for (const auto& move : moves) add_parents(move.to.lexically_relative(folder));
  std::vector<fs::path> made = {twin};
  for (const fs::path& inner : folders) {
    make_folders(made.emplace_back(twin / inner));
    if (status) copy_access(folder / inner, twin / inner);
  }
  const auto link = [&](const fs::path& file) { return ::link((folder / file).c_str(), (twin / file).c_str()) == 0; };
  if (!std::ranges::all_of(kept, link)) return false;
  for (const auto& move : moves) rename_path(move.from, twin / move.to.lexically_relative(folder));
  built.insert(built.end(), made.begin(), made.end());
  return true;
}

}  // namespace tablepub
