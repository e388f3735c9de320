#include "drives/remote/remote_drive.h"

#include <arrow/buffer.h>
#include <fnmatch.h>

#include <algorithm>

#include "core/bytes.h"
#include "core/text.h"
#include "drives/remote/downloads.h"
#include "drives/remote/remote_workspace.h"
#include "drives/remote/site.h"

namespace tablepub {
namespace {

constexpr const char* kWildcards = "*?[";

struct Server {
  explicit Server(std::shared_ptr<Store> own) : store(std::move(own)), downloads(*store) {}

  std::shared_ptr<Store> store;
  Downloads downloads;
};

class RemoteFile : public SeekableFile {
 public:
  RemoteFile(std::shared_ptr<Server> server, Entry entry)
      : SeekableFile(entry.size), server_(std::move(server)), entry_(std::move(entry)) {}

 private:
  arrow::Result<int64_t> read_at(int64_t position, std::span<char> out) override {
    return server_->downloads.read(entry_, position, out);
  }

  std::shared_ptr<Server> server_;
  Entry entry_;
};

// {a,b}.csv gives a.csv and b.csv.
std::vector<std::string> without_braces(const std::string& pattern) {
  constexpr size_t kMostPatterns = 10'000;
  const size_t close = pattern.find('}');
  const size_t open = close == std::string::npos ? close : pattern.rfind('{', close);
  if (open == std::string::npos) return {pattern};
  std::vector<std::string> patterns;
  for (const std::string& choice : split(pattern.substr(open + 1, close - open - 1), ',')) {
    std::ranges::move(without_braces(pattern.substr(0, open) + choice + pattern.substr(close + 1)),
                      std::back_inserter(patterns));
    if (patterns.size() > kMostPatterns)
      wrong_usage("the braces in a glob stand for more than the limit of 10,000 names.");
  }
  std::ranges::sort(patterns);
  patterns.erase(std::ranges::unique(patterns).begin(), patterns.end());
  return patterns;
}

std::string name_of(const Entry& entry) { return entry.path.substr(entry.path.rfind('/') + 1); }

class RemoteDrive : public Drive {
 public:
  explicit RemoteDrive(std::shared_ptr<Store> store)
      : server_(std::make_shared<Server>(std::move(store))), store_(*server_->store) {}

  Traits traits() const override {
    return {.has_containers = store_.traits.has_containers, .reserved = store_.traits.reserved};
  }

  std::optional<Entry> stat(const std::string& path) const override {
    auto entry = store_.stat(path);
    return entry || !store_.traits.has_containers || path.ends_with('/') ? entry : store_.stat(path + '/');
  }

  std::vector<std::optional<Entry>> stat_files(std::span<const std::string> paths) const override {
    std::vector<std::optional<Entry>> entries(paths.size());
    for_each(paths.size(), [&](size_t i) { entries[i] = store_.stat(paths[i]); });
    return entries;
  }

  std::vector<Entry> list(const std::string& folder) const override {
    std::optional<std::vector<Entry>> all = store_.descendants(folder);
    std::vector<Entry> files = all ? std::move(*all) : walk({folder}, Entry::Kind::kFile);
    std::erase_if(files, [&](const Entry& file) {
      const size_t hidden = file.path.find("/.", folder.size() - 1);
      return file.kind != Entry::Kind::kFile || (hidden != std::string::npos && hidden < file.path.rfind('/'));
    });
    std::ranges::sort(files, {}, &Entry::path);
    return files;
  }

  std::vector<Entry> glob(const std::string& pattern) const override {
    std::vector<Entry> matches;
    for (const std::string& plain : without_braces(pattern)) {
      const size_t start = plain.rfind('/', plain.find_first_of(kWildcards)) + 1;
      if (start < top_of(plain).size())
        wrong_usage("a glob can start only after the server or container, in {}.", pattern);
      std::ranges::move(match({plain.substr(0, start)}, split(plain.substr(start), '/')), std::back_inserter(matches));
    }
    return matches;
  }

  InputFile input(const Entry& file) const override {
    return {file.path, file.size, [server = server_, file] { return std::make_shared<RemoteFile>(server, file); },
            [server = server_, file] { server->downloads.expect(file); }};
  }

  void for_each(size_t count, const std::function<void(size_t)>& step) const override {
    tablepub::for_each(store_, count, step);
  }
  void remove(const std::string& path) const override { store_.remove(path); }

  std::unique_ptr<Workspace> claim(const Claim& claim, Context& /*context*/) const override {
    return make_remote_workspace(server_->store, claim);
  }

 private:
  std::vector<Entry> children(std::span<const std::string> folders, const std::string& start) const {
    std::vector<std::vector<Entry>> each(folders.size());
    for_each(folders.size(), [&](size_t i) { each[i] = store_.children(folders[i], start); });
    std::vector<Entry> all;
    for (auto& some : each) std::ranges::move(some, std::back_inserter(all));
    return all;
  }

  // The files or the folders at any depth, outside hidden folders.
  std::vector<Entry> walk(std::vector<std::string> folders, Entry::Kind wanted) const {
    constexpr int kDeepest = 100;
    std::vector<Entry> found;
    for (int depth = 0; !folders.empty(); ++depth) {
      if (depth == kDeepest)
        fail("{} lies deeper than the limit of 100 folders. A link may lead in a circle.", folders[0]);
      for (Entry& entry : children(std::exchange(folders, {}), "")) {
        const bool is_folder = entry.kind == Entry::Kind::kFolder;
        // A partition may be a link to other storage. Other links lead out of the table.
        if (is_folder && (name_of(entry).starts_with('.') || (entry.is_link && !name_of(entry).contains('='))))
          continue;
        if (is_folder) folders.push_back(entry.path + '/');
        if (entry.kind == wanted) found.push_back(std::move(entry));
      }
    }
    return found;
  }

  // One level after another, so that no more is listed than can match.
  std::vector<Entry> match(std::vector<std::string> folders, std::span<const std::string> names) const {
    const std::string& name = names[0];
    if (name == "**" && names.size() > 1) {
      for (const Entry& folder : walk(folders, Entry::Kind::kFolder)) folders.push_back(folder.path + '/');
      return match(std::move(folders), names.subspan(1));
    }
    std::vector<Entry> entries = children(folders, name.substr(0, name.find_first_of("*?[\\")));
    std::erase_if(entries, [&](const Entry& entry) {
      return fnmatch(name.c_str(), name_of(entry).c_str(), FNM_PERIOD) != 0 ||
             (names.size() > 1 && entry.kind != Entry::Kind::kFolder);
    });
    if (names.size() == 1 || (names.size() == 2 && names[1].empty())) return entries;
    folders.clear();
    for (const Entry& entry : entries) folders.push_back(entry.path + '/');
    return match(std::move(folders), names.subspan(1));
  }

  std::shared_ptr<Server> server_;
  Store& store_;
};

}  // namespace

std::shared_ptr<Drive> make_remote_drive(std::shared_ptr<Store> store) {
  return std::make_shared<RemoteDrive>(std::move(store));
}

}  // namespace tablepub
