#include "drives/remote/folder_store.h"

#include <algorithm>

namespace tablepub {
namespace {

std::string bare(const std::string& folder) { return folder.substr(0, folder.size() - 1); }
std::string lock_folder(const std::string& work) { return work + "lock/"; }

}  // namespace

std::string FolderStore::make_room(const std::string& folder) {
  if (parent_of(folder).empty()) return "";
  if (const std::scoped_lock lock(mutex_); known_folders_.contains(folder)) return "";
  std::string topmost;
  auto entry = stat(folder);
  // A job that ends removes the folders that it leaves empty, maybe just as they are made here.
  for (int attempt = 0; !entry; ++attempt) {
    if (attempt > 0) {
      const std::scoped_lock lock(mutex_);
      known_folders_.clear();
    }
    topmost = make_room(parent_of(folder));
    if (topmost.empty()) topmost = folder;
    const Refusal refusal = make_folder(bare(folder));
    entry = refusal ? stat(bare(folder)) : Entry{.kind = Entry::Kind::kFolder};
    if (!entry && attempt == 2) link->refuse("write in " + parent_of(folder), *refusal);
  }
  if (entry->kind != Entry::Kind::kFolder) fail("cannot write into {}: it is not a folder.", folder);
  const std::scoped_lock lock(mutex_);
  known_folders_.insert(folder);
  return topmost;
}

void FolderStore::tidy(const std::string& folder, const std::string& top) {
  for (std::string own = folder; own.size() >= top.size() && !parent_of(own).empty(); own = parent_of(own)) {
    if (remove_folder(bare(own)) && stat(own)) return;
    const std::scoped_lock lock(mutex_);
    known_folders_.erase(own);
  }
}

void FolderStore::put(const Staged& file, std::string_view text) {
  TextBody body(text);
  send(file, body);
  if (file.hidden != file.path) land(file, /*must_be_new=*/false);
}

void FolderStore::remove(const std::string& path) {
  if (const Refusal refusal = remove_file(path); refusal && stat(path)) link->refuse("remove " + path, *refusal);
}

void FolderStore::send(const Staged& file, Body& body) {
  if (const Refusal refusal = write_file(file.hidden, body)) link->refuse("write " + file.path, *refusal);
}

void FolderStore::land(const Staged& file, bool must_be_new) {
  make_room(parent_of(file.path));
  // Some servers replace a file whatever they are asked.
  if (must_be_new && stat(file.path)) link->refuse("create " + file.path, kAppeared);
  const Refusal refusal = rename(file.hidden, file.path, !must_be_new);
  if (!refusal || has_landed(file)) return;
  if (must_be_new || replaces_in_one_step(parent_of(file.hidden))) link->refuse("write " + file.path, *refusal);
  replace_in_steps(file, *refusal);
}

// The old file waits in the work folder, from where it can come back.
void FolderStore::replace_in_steps(const Staged& file, const std::string& why) {
  const std::string aside = file.hidden + ".old";
  const auto old = stat(file.path);
  // A state file is written anew by each job that finishes the commit.
  if (old) remove(aside);
  if (old && (old->kind != Entry::Kind::kFile || (rename(file.path, aside, false) && !stat(aside))))
    link->refuse("replace " + file.path, why);
  const Refusal refusal = rename(file.hidden, file.path, false);
  if (!refusal || has_landed(file)) return;
  if (rename(aside, file.path, false) && stat(aside))
    throw Unanswered(fmt::format("cannot replace {}, and its old content is at {}", file.path, aside));
  link->refuse("write " + file.path, *refusal);
}

std::vector<Lock> FolderStore::locks(const std::string& work) {
  std::vector<Lock> found;
  for (const Entry& entry : children(lock_folder(work), ""))
    found.push_back({entry.path.substr(entry.path.rfind('/') + 1)});
  return found;
}

// Not every server can refuse to create what exists. So the first lock is the one that finds itself alone.
std::optional<Lock> FolderStore::swap_lock(const std::string& work, const Lock* old, const std::string& text) {
  const std::string folder = lock_folder(work);
  if (old != nullptr) {
    const Refusal refusal = rename(folder + old->text, folder + text, false);
    if (refusal && stat(folder + old->text)) link->refuse("rename files in " + work, *refusal);
    return refusal ? std::nullopt : std::optional(Lock{text});
  }
  for (int attempt = 0;; ++attempt) {
    {
      const std::scoped_lock lock(mutex_);
      known_folders_.clear();
    }
    make_room(folder);
    TextBody nothing("");
    const Refusal refusal = write_file(folder + text, nothing);
    if (!refusal) break;
    if (attempt == 2) link->refuse("write in " + work, *refusal);
  }
  const std::vector<Lock> all = locks(work);
  if (all.size() == 1 && all[0].text == text) return all[0];
  remove(folder + text);
  if (all.empty()) link->refuse("lock " + work, "the server does not list the files in it");
  return std::nullopt;
}

void FolderStore::drop_lock(const std::string& work, const Lock& lock) {
  remove(lock_folder(work) + lock.text);
  tidy(lock_folder(work), work);
}

}  // namespace tablepub
