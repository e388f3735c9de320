#include "drives/remote/object_store.h"

#include <algorithm>

#include "core/text.h"

namespace tablepub {
namespace {

constexpr int kPageSize = 1000;
constexpr const char* kLockName = "lock";

}  // namespace

std::string ObjectStore::container_of(const std::string& path) const {
  const size_t start = path.find("://") + 3;
  // In Azure's URLs the account follows it.
  const std::string top = top_of(path);
  const bool has_account = has_accounts && top.contains('@');
  const std::string name = top.substr(start, (has_account ? top.rfind('@') : top.size() - 1) - start);
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '_' || c == '$'; };
  if (name.size() < 3 || !std::ranges::all_of(name, fits) || name.contains(".."))
    fail("{} cannot be the name of a bucket or container: it needs 3 or more small letters, digits and hyphens.",
         in_quotes(name));
  return name;
}

std::optional<Entry> ObjectStore::entry_from_head(const std::string& path, const HttpResponse& answer,
                                                  std::string_view service) {
  if (!answer.ok()) return std::nullopt;
  const auto size = to_number<int64_t>(answer.header("content-length"));
  if (!size || answer.header("etag").empty())
    link->refuse("look at " + path, fmt::format("the server does not answer as {} does", service));
  return Entry{path, Entry::Kind::kFile, *size, time_of(answer.header("last-modified")), answer.header("etag")};
}

std::optional<Entry> ObjectStore::stat(const std::string& path) {
  const bool is_top = below_top(path).empty();
  if (!is_top && !path.ends_with('/')) return stat_object(path);
  std::optional<Page> page = list_page(is_top ? top_of(path) : path, /*deep=*/false, 1, "");
  // A page may be empty and still have a next.
  while (page && page->entries.empty() && !page->next.empty() && !is_top)
    page = list_page(path, /*deep=*/false, kPageSize, page->next);
  if (!page || (page->entries.empty() && !is_top)) return std::nullopt;
  return Entry{.path = path, .kind = Entry::Kind::kFolder};
}

std::vector<Entry> ObjectStore::list(const std::string& prefix, bool deep) {
  std::vector<Entry> entries;
  std::string token;
  do {
    if (link->cancelled()) link->context.check_stop();
    Page page = list_page(prefix, deep, kPageSize, token).value_or(Page());
    std::ranges::move(page.entries, std::back_inserter(entries));
    token = page.next;
  } while (!token.empty());
  // Consoles and Hadoop make empty objects that stand for folders.
  std::erase_if(entries, [](const Entry& entry) {
    return entry.kind == Entry::Kind::kFile && (entry.path.ends_with('/') || entry.path.ends_with("_$folder$"));
  });
  return entries;
}

std::vector<Entry> ObjectStore::children(const std::string& folder, const std::string& start) {
  std::vector<Entry> entries = list(folder + start, /*deep=*/false);
  for (Entry& entry : entries) {
    if (entry.path.ends_with('/')) entry.path.pop_back();
  }
  return entries;
}

std::optional<std::vector<Entry>> ObjectStore::descendants(const std::string& folder) {
  return list(folder, /*deep=*/true);
}

void ObjectStore::put(const Staged& file, std::string_view text) {
  if (write(file.path, text, std::nullopt).outcome != Written::Outcome::kDone)
    link->refuse("write " + file.path, "its container is gone");
}

std::vector<Lock> ObjectStore::locks(const std::string& work) {
  while (const auto entry = stat_object(work + kLockName)) {
    if (entry->size == 0) return {{"", entry->identity}};
    if (std::string text = read(*entry, 0, std::min<int64_t>(entry->size, 1000)); !text.empty())
      return {{std::move(text), entry->identity}};
    if (link->cancelled()) link->context.check_stop();
  }
  return {};
}

std::optional<Lock> ObjectStore::swap_lock(const std::string& work, const Lock* old, const std::string& text) {
  const std::string version = old == nullptr ? "" : old->version;
  Written written = write(work + kLockName, text, version);
  if (written.outcome == Written::Outcome::kNoContainer && old == nullptr) {
    const Output& output = link->context.job().output;
    if ((output.mode == Mode::kAppend || output.mode == Mode::kTruncate) && !output.create_missing)
      fail("{} does not exist. Pass --create-missing to create it.", top_of(work));
    make_container(top_of(work));
    link->context.note(fmt::format("made {}, which stays even if the job fails.", top_of(work)));
    written = write(work + kLockName, text, version);
    if (written.outcome == Written::Outcome::kNoContainer)
      link->refuse("write in " + top_of(work), "it was made, and is still missing");
  }
  if (written.outcome != Written::Outcome::kDone) return std::nullopt;
  return Lock{text, written.version};
}

void ObjectStore::drop_lock(const std::string& work, const Lock& lock) {
  remove_version(work + kLockName, lock.version);
  tidy(work, work);
}

}  // namespace tablepub
