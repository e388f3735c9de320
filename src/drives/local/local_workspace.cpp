#include "drives/local/local_workspace.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/error.h"
#include "drives/local/folder_twin.h"
#include "drives/local/work_folder.h"

namespace tablepub {
namespace {

using Step = Journal::Step;
using Kind = Step::Kind;

// Writing through a link changes what it points to, as with any other tool.
Claim resolved(Claim claim) {
  fs::path path = fs::absolute(claim.path.empty() ? "." : claim.path);
  std::error_code error;
  for (int hops = 0; hops < 40; ++hops) {
    path = fs::weakly_canonical(path, error);
    if (error) fail("cannot use {}: {}", claim.path, error.message());
    if (!path.has_filename()) path = path.parent_path();
    if (!fs::is_symlink(path, error)) break;
    path = path.parent_path() / fs::read_symlink(path);
  }
  claim.path = path;
  return claim;
}

class LocalWorkspace : public Workspace {
 public:
  LocalWorkspace(const Claim& claim, Context& context)
      : given_path_(claim.path),
        claim_(resolved(claim)),
        context_(context),
        work_(claim_, context),
        files_(work_.path() / "files") {
    if (const auto journal = Journal::load(work_.path()); journal && journal->has_begun()) {
      journal->apply(/*recovering=*/true);
      context.note(
          fmt::format("finished the commit of an interrupted job on {}.", claim.path.empty() ? "." : claim.path));
    }
    Journal::remove(work_.path());
    work_.clear();
  }

  LocalWorkspace(const LocalWorkspace&) = delete;
  LocalWorkspace& operator=(const LocalWorkspace&) = delete;
  ~LocalWorkspace() override {
    if (!journal_saved_) work_.clear();
  }

  std::string new_file(const std::string& /*path*/) override {
    if (next_file_ == 0) {
      // The target may be more private than its parent. A group that shares the parent can clean up after a crash.
      const bool shared = (status_of(work_.path().parent_path()).value().st_mode & (S_IWGRP | S_IWOTH)) == S_IWGRP;
      if (::mkdir(files_.c_str(), shared ? 0770 : 0700) != 0 && errno != EEXIST)
        fail_errno("write in", work_.path().native());
    }
    return files_ / std::to_string(next_file_++);
  }

  void append(const std::string& file, std::string_view bytes) override {
    constexpr size_t kWorthWritingOut = 64 << 10;
    const File out(file, O_WRONLY | O_CREAT | O_APPEND);
    out.write(bytes);
    if (bytes.size() >= kWorthWritingOut) out.start_sync();
  }

  void discard_files() override {
    work_.clear();
    next_file_ = 0;
  }

  Guarantee prepare(const Changes& changes) override {
    std::vector<Step> moves;
    for (const auto& put : changes.puts) {
      moves.push_back({changes.must_be_new ? Kind::kCreate : Kind::kMove, put.staged, real(put.path)});
      check_way(moves.back().to);
      if (!changes.must_be_new) copy_access(moves.back().to, put.staged);
    }
    std::set<fs::path> removals;
    for (const std::string& path : changes.removals) check_way(*removals.insert(real(path)).first);

    journal_ = {};
    to_sync_.clear();
    std::set<fs::path> single_removals = removals;
    const bool one_step = moves.size() + removals.size() == 1 && status_of(claim_.path);
    if (!one_step) switch_folders(changes.folders, removals, moves, single_removals);
    for (const Step& move : moves) to_sync_.push_back(move.from);
    journal_.steps.insert(journal_.steps.end(), moves.begin(), moves.end());
    const size_t steps = journal_.steps.size() + single_removals.size();
    // After an exchange, a removal finds nothing to do, but tells the old files from newcomers.
    for (const fs::path& path : removals) journal_.steps.push_back({Kind::kRemove, claim_.path, path});
    add_state(Kind::kMove, changes.state, changes.state_paths);
    if (!journal_.steps.empty()) add_state(Kind::kOnRecovery, changes.state_if_recovered, changes.state_paths);
    if (next_file_ > 0) to_sync_.push_back(files_);
    to_sync_.push_back(work_.path().parent_path());
    sync_paths(to_sync_);
    return steps > 1 ? Guarantee::kRecoverable : Guarantee::kAtomic;
  }

  void commit() override {
    if (journal_.steps.empty()) return;
    try {
      journal_saved_ = true;
      journal_.save(work_.path());
      journal_.apply(/*recovering=*/false);
    } catch (const std::exception& error) {
      if (!journal_.has_begun()) {
        forget_commit();
        throw;
      }
      throw Error(Error::Kind::kPartial,
                  fmt::format("{}. The commit has begun, and no data is lost. Mend the cause, then "
                              "finish it with: tablepub jobs retry {}",
                              error.what(), context_.run().id));
    }
  }

  void forget_commit() override {
    Journal::remove(work_.path());
    journal_saved_ = false;
  }

 private:
  // The real place of a path at, under or beside the claim's.
  fs::path real(const std::string& path) const {
    if (claim_.scope != Claim::Scope::kFile) {
      const fs::path place = fs::path(claim_.path) / path.substr(given_path_.size());
      return place.has_filename() ? place : place.parent_path();
    }
    return path == given_path_ ? fs::path(claim_.path) : work_.path().parent_path() / fs::path(path).filename();
  }

  // Finds now what would stop the commit half-way.
  void check_way(const fs::path& path) {
    if (const auto status = status_of(path); status && S_ISDIR(status->st_mode))
      fail("cannot write {}: it is a folder.", path.string());
    fs::path folder = path.parent_path();
    if (!checked_.insert(folder).second) return;
    struct stat status{};
    while (::stat(folder.c_str(), &status) != 0) folder = folder.parent_path();
    if (!S_ISDIR(status.st_mode)) fail("cannot write {}: {} is a file.", path.string(), folder.string());
    if (::access(folder.c_str(), W_OK | X_OK) != 0) fail_errno("write in", folder.native());
    if (status.st_dev != status_of(work_.path()).value().st_dev) {
      fail("cannot write {}: it is on another file system than {}.", path.string(),
           work_.path().parent_path().string());
    }
  }

  // Takes out of `moves` and `single_removals` those that a whole folder's move or exchange does.
  void switch_folders(std::span<const std::string> folders, const std::set<fs::path>& removals,
                      std::vector<Step>& moves, std::set<fs::path>& single_removals) {
    if (folders.empty() || (claim_.scope == Claim::Scope::kFolder && !work_.is_beside())) return;
    std::map<fs::path, std::vector<Step>> moves_by_folder;
    for (const std::string& folder : folders) moves_by_folder[real(folder)];
    for (Step& move : std::exchange(moves, {}))
      std::prev(moves_by_folder.upper_bound(move.to))->second.push_back(std::move(move));
    for (const auto& [folder, own_moves] : moves_by_folder) {
      const fs::path twin = new_file(folder);
      const bool exists = status_of(folder).has_value();
      const auto is_within = [&](const fs::path& path) { return path.native().starts_with(folder.native() + '/'); };
      const auto first_removal = single_removals.upper_bound(folder);
      const auto end_removal = std::find_if_not(first_removal, single_removals.end(), is_within);
      if (exists && own_moves.empty() && first_removal == end_removal) continue;
      if (!build_twin(folder, twin, own_moves, removals, to_sync_)) {
        moves.insert(moves.end(), own_moves.begin(), own_moves.end());
        continue;
      }
      for (const Step& move : own_moves) to_sync_.push_back(twin / move.to.lexically_relative(folder));
      journal_.steps.push_back({exists ? Kind::kExchange : Kind::kMove, twin, folder, status_of(twin).value().st_ino});
      single_removals.erase(first_removal, end_removal);
    }
  }

  void add_state(Kind kind, const std::optional<std::string>& state, std::span<const std::string> paths) {
    if (!state) return;
    const std::string& path = paths[0];
    const std::string staged = new_file(path);
    append(staged, *state);
    to_sync_.emplace_back(staged);
    journal_.steps.push_back({kind, staged, real(path)});
  }

  std::string given_path_;
  Claim claim_;
  Context& context_;
  WorkFolder work_;
  fs::path files_;
  int64_t next_file_ = 0;
  std::set<fs::path> checked_;
  std::vector<fs::path> to_sync_;
  Journal journal_;
  bool journal_saved_ = false;
};

}  // namespace

std::unique_ptr<Workspace> make_local_workspace(const Claim& claim, Context& context) {
  return std::make_unique<LocalWorkspace>(claim, context);
}

}  // namespace tablepub
