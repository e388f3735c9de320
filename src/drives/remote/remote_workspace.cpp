#include "drives/remote/remote_workspace.h"

#include <algorithm>
#include <random>
#include <set>

#include "core/text.h"
#include "drives/remote/site.h"
#include "drives/remote/uploads.h"

namespace tablepub {
namespace {

constexpr size_t kLongestKey = 1024;

std::string work_folder_of(const std::string& path) {
  if (path.ends_with('/')) return path + ".tablepub-work/";
  return fmt::format("{}.{}.tablepub-work/", parent_of(path), path.substr(path.rfind('/') + 1, 200));
}

class RemoteWorkspace : public Workspace {
 public:
  RemoteWorkspace(std::shared_ptr<Store> store, Claim claim)
      : store_(std::move(store)),
        context_(store_->link->context),
        claim_(std::move(claim)),
        attempt_(fmt::format("{:08x}{:08x}", std::random_device()(), std::random_device()())) {}

  RemoteWorkspace(const RemoteWorkspace&) = delete;
  RemoteWorkspace& operator=(const RemoteWorkspace&) = delete;
  ~RemoteWorkspace() override {
    store_->link->tidying = !has_landed_;
    try {
      if (!is_committed_) leave();
    } catch (const std::exception& error) {
      context_.log(Trace::kNormal, fmt::format("the next job will tidy up: {}", error.what()));
    }
    uploads_.reset();
    sites_.clear();
    store_->link->tidying = false;
  }

  // Apart from the constructor, so that a failure gives back the locks taken so far.
  void lock() {
    for (const std::string& place : claim_.containers.empty() ? std::set{claim_.path} : claim_.containers) {
      const std::string work = work_folder_of(place);
      new_folder_ = store_->make_room(parent_of(work));
      sites_.push_back(std::make_unique<Site>(*store_, work, claim_.path, place, attempt_));
      sites_.back()->begin(sites_[0]->work());
    }
  }

  std::string new_file(const std::string& path) override {
    if (store_->traits.has_containers && below_top(path).size() > kLongestKey)
      fail("cannot write {}: its name is longer than the limit of 1,024 bytes.", path);
    site_of(path).lease().check();
    if (!uploads_) uploads_.emplace(*store_, [this](std::span<const Staged> files) { announce(files); });
    return std::to_string(uploads_->add(staged_for(path)));
  }

  void append(const std::string& file, std::string_view bytes) override { uploads_->append(std::stoul(file), bytes); }
  void close(const std::string& file) override { uploads_->close(std::stoul(file)); }

  // Hidden files wait for the end, when the work folder is cleared.
  void discard_files() override {
    if (!uploads_) return;
    uploads_->halt();
    abort_unused();
    uploads_.reset();
  }

  Guarantee prepare(const Changes& changes) override {
    journal_ = {.removals = changes.removals,
                .must_be_new = changes.must_be_new,
                .replaces_none = changes.replaces_none,
                .state = changes.state,
                .state_if_recovered = changes.state_if_recovered};
    if (uploads_) {
      uploads_->finish();
      const std::vector<Staged> files = uploads_->files();
      for (const Changes::Put& put : changes.puts) journal_.puts.push_back(files[std::stoul(put.staged)]);
    }
    if (!store_->traits.takes_parts) check_sizes();
    for (const std::string& path : changes.state_paths) journal_.states.push_back(staged_for(path));
    std::atomic<bool> replaces = false;
    const bool may_replace = !store_->traits.has_containers && !changes.must_be_new && changes.folders.empty();
    for_each(*store_, may_replace ? journal_.puts.size() : 0, [&](size_t i) {
      const auto old = store_->stat(journal_.puts[i].path);
      if (!old) return;
      if (old->kind == Entry::Kind::kFolder) fail("cannot write {}: it is a folder.", old->path);
      store_->inherit(journal_.puts[i], *old);
      replaces = true;
    });
    const bool one_step = journal_.puts.size() + journal_.removals.size() <= 1 &&
                          (!replaces || store_->replaces_in_one_step(sites_[0]->work()));
    return one_step ? Guarantee::kAtomic : Guarantee::kRecoverable;
  }

  void commit() override {
    if (sites_.empty() || (journal_.puts.empty() && journal_.removals.empty() && !journal_.state)) return;
    Site& first = *sites_[0];
    for (const auto& site : sites_) site->lease().check();
    first.save(journal_);
    try {
      is_committed_ = true;
      pass_commit_point();
      first.apply(journal_, uploads_ ? &*uploads_ : nullptr);
    } catch (const std::exception& error) {
      if (first.lease().is_held() && !first.lease().state().committed &&
          dynamic_cast<const Unanswered*>(&error) == nullptr)
        is_committed_ = false;
      if (!is_committed_) throw;
      throw Error(Error::Kind::kPartial, fmt::format("{} The commit may have begun, and no data is lost. Mend the "
                                                     "cause, then finish it with: tablepub jobs retry {}",
                                                     error.what(), context_.run().id));
    }
    for (const Staged& file : journal_.puts) landed_.insert(file.hidden);
    new_folder_.clear();
    has_landed_ = true;
  }

  void forget_commit() override { is_committed_ = false; }

 private:
  Site& site_of(const std::string& path) {
    if (!claim_.path.ends_with("://")) return *sites_[0];
    const auto found = std::ranges::find(sites_, top_of(path), [](const auto& site) { return top_of(site->work()); });
    if (found == sites_.end()) fail("the input changed while it was read: it now has rows for {}.", top_of(path));
    return **found;
  }

  Staged staged_for(const std::string& path) {
    return {path, fmt::format("{}{}-{}", site_of(path).work(), attempt_, files_++)};
  }

  void announce(std::span<const Staged> files) {
    std::map<Site*, std::vector<Staged>> by_site;
    for (const Staged& file : files) by_site[&site_of(file.path)].push_back(file);
    for (const auto& [site, own] : by_site) site->announce(own);
  }

  // A server may cut a stream short and call it a success, or act late on an attempt that was given up.
  void check_sizes() {
    std::map<std::string, int64_t> sizes;
    for (const auto& site : sites_) {
      for (const Entry& file : store_->children(site->work(), attempt_)) sizes[file.path] = file.size;
    }
    for (const Staged& file : journal_.puts) {
      if (!sizes.contains(file.hidden) || sizes[file.hidden] != file.size)
        throw TransientError(fmt::format("the server does not hold all that was sent for {}.", file.path));
    }
  }

  void pass_commit_point() {
    try {
      sites_[0]->lease().set(attempt_, true);
    } catch (const LockLost&) {
      // If the change arrived and only its answer was lost, the other job is finishing this commit, or has.
      const auto is_finishing = [&](const Lock& lock) {
        return LockState::parse(lock.text).attempt == attempt_ && LockState::parse(lock.text).committed;
      };
      is_committed_ = std::ranges::any_of(store_->locks(sites_[0]->work()), is_finishing) ||
                      (!journal_.states.empty() &&
                       read_small(*store_, journal_.states[0].path).value_or("").contains(context_.run().id));
      throw;
    }
  }

  void abort_unused() {
    const std::vector<Staged> files = store_->traits.takes_parts ? uploads_->files() : std::vector<Staged>();
    for_each(*store_, files.size(), [&](size_t i) {
      if (landed_.contains(files[i].hidden) || files[i].parts.empty()) return;
      store_->abort(files[i], /*all=*/site_of(files[i].path).lease().is_surely_held());
    });
  }

  // The first site goes last, since the others point to it.
  void leave() {
    discard_files();
    // Once another container is free, its files may change, and the journal must never be applied again.
    if (sites_.size() > 1 && sites_[0]->lease().is_surely_held()) sites_[0]->lease().set(attempt_, false);
    for (; !sites_.empty(); sites_.pop_back()) sites_.back()->leave();
    if (!new_folder_.empty()) store_->tidy(parent_of(work_folder_of(claim_.path)), new_folder_);
  }

  std::shared_ptr<Store> store_;
  Context& context_;
  Claim claim_;
  std::string attempt_;
  std::string new_folder_;  // The topmost that this job has made.
  std::vector<std::unique_ptr<Site>> sites_;
  std::optional<Uploads> uploads_;
  int64_t files_ = 0;
  RemoteJournal journal_;
  std::set<std::string> landed_;
  bool has_landed_ = false;
  bool is_committed_ = false;  // Or it may be, so that the work folders must stay.
};

}  // namespace

std::unique_ptr<Workspace> make_remote_workspace(std::shared_ptr<Store> store, const Claim& claim) {
  auto workspace = std::make_unique<RemoteWorkspace>(std::move(store), claim);
  if (!claim.path.ends_with("://") || !claim.containers.empty()) workspace->lock();
  return workspace;
}

}  // namespace tablepub
