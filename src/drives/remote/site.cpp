#include "drives/remote/site.h"

#include <algorithm>
#include <set>

#include "core/text.h"

namespace tablepub {
namespace {

constexpr std::string_view kJournal = ".journal";
constexpr std::string_view kList = ".uploads";

}  // namespace

void for_each(Store& store, size_t count, const std::function<void(size_t)>& step) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (size_t i = next++; i < count; i = next++) {
        if (store.link->cancelled()) store.link->context.check_stop();
        step(i);
      }
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < std::min<size_t>(count, store.traits.connections)) threads.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

Site::Site(Store& store, std::string work, std::string root, const std::string& subject, const std::string& attempt,
           const std::string& only_from)
    : store_(store),
      work_(std::move(work)),
      root_(std::move(root)),
      attempt_(attempt),
      lease_(store, work_, attempt, subject, only_from) {
  if (lease_.is_held() && lease_.state().attempt != attempt_) recover(subject);
}

void Site::put(const std::string& path, std::string_view text) { store_.put({path, path}, text); }

void Site::recover(const std::string& subject) {
  const LockState dead = lease_.state();
  // The marker has the dead job's id and, if its containers came from its rows, its first site.
  const std::vector<std::string> marker = split(read_small(store_, marker_of(work_, dead.attempt)).value_or(""), '\n');
  const std::string scheme = work_.substr(0, work_.find("://") + 3);
  const bool spans_containers = marker.size() == 2 && !marker[1].empty();
  if (spans_containers && scheme + marker[1] != work_) {
    Site first(store_, scheme + marker[1], scheme, subject, attempt_, dead.attempt);
    if (first.lease_.is_held()) first.leave();
  }
  const std::string path = work_ + dead.attempt + std::string(kJournal);
  if (const auto text = dead.committed && !marker.empty() ? read_small(store_, path) : std::nullopt) {
    try {
      apply(RemoteJournal::parse(*text, spans_containers ? scheme : parent_of(work_), path));
      store_.link->context.note(fmt::format("finished the commit of an interrupted job on {}.", subject));
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::kCancelled) throw;
      if (lease_.state().committed)
        throw Error(Error::Kind::kPartial, fmt::format("an interrupted job's commit cannot be finished: {} Mend the "
                                                       "cause and try again. To leave the commit half done, delete {}.",
                                                       error.what(), path));
      store_.link->context.note(fmt::format("undid an interrupted job on {}: {}", subject, error.what()));
    }
  }
  clear("", /*with_uploads=*/true);
  lease_.set(attempt_, false);
}

void Site::begin(const std::string& first) {
  const bool spans_containers = root_.ends_with("://");
  put(marker_of(work_, attempt_),
      fmt::format("{}\n{}", store_.link->context.run().id, spans_containers ? first.substr(root_.size()) : ""));
  lease_.set_marked(true);
}

void Site::announce(std::span<const Staged> files) {
  lease_.check();
  put(fmt::format("{}{}.{}{}", work_, attempt_, lists_++, kList),
      RemoteJournal{.puts = {files.begin(), files.end()}}.to_text(parent_of(work_)));
}

void Site::save(const RemoteJournal& journal) {
  put(work_ + attempt_ + std::string(kJournal), journal.to_text(root_.ends_with("://") ? root_ : parent_of(work_)));
}

void Site::land(const Staged& file, bool must_be_new, const Uploads* uploads) {
  try {
    store_.land(file, must_be_new);
  } catch (const Unanswered&) {
    throw;
  } catch (const UploadLost&) {
    const auto bytes = uploads != nullptr ? uploads->content(file) : std::nullopt;
    if (!bytes) throw;
    Staged again = file;
    store_.start_parts(again);
    again.parts = {store_.send_part(again, 0, *bytes)};
    lease_.check();
    land(again, must_be_new, nullptr);
    store_.abort(file, /*all=*/false);
  } catch (const Error&) {
    if (!store_.has_landed(file)) throw;
  }
}

void Site::land_all(const RemoteJournal& journal, const Uploads* uploads) {
  const std::vector<Staged>& puts = journal.puts;
  bool has_first = false;
  try {
    // A missing right shows at the first file, while the old data is still whole.
    if (!puts.empty()) land(puts[0], journal.must_be_new, uploads);
    has_first = true;
    for_each(store_, puts.size(), [&](size_t i) {
      if (i > 0) land(puts[i], journal.must_be_new, uploads);
    });
  } catch (const Unanswered&) {
    throw;
  } catch (const Error& error) {
    // Nothing is removed before every file has landed, so files that took no other's place can go again.
    const bool takes_back = journal.replaces_none && dynamic_cast<const UploadLost*>(&error) != nullptr;
    if (has_first && !takes_back) throw;
    std::atomic<bool> has_begun = false;
    for_each(store_, puts.size(), [&](size_t i) {
      if (!store_.has_landed(puts[i])) return;
      lease_.check();
      takes_back ? store_.remove(puts[i].path) : has_begun.store(true);
    });
    if (!has_begun) lease_.set(lease_.state().attempt, false);
    throw;
  }
}

void Site::apply(const RemoteJournal& journal, const Uploads* uploads) {
  const std::vector<Staged>& puts = journal.puts;
  land_all(journal, uploads);
  // A staged file that is gone counts as moved, but someone may have deleted it while the job was dead.
  const bool must_look = lease_.state().attempt != attempt_ && !journal.removals.empty();
  for_each(store_, must_look ? puts.size() : 0, [&](size_t i) {
    if (!store_.stat(puts[i].path)) fail("{} is missing, so the files that it replaces must stay.", puts[i].path);
  });
  for_each(store_, journal.removals.size(), [&](size_t i) {
    lease_.check();
    store_.remove(journal.removals[i]);
  });
  std::set<std::string> emptied;
  for (const std::string& path : journal.removals) emptied.insert(parent_of(path));
  for (const Staged& file : puts) emptied.erase(parent_of(file.path));
  for (const std::string& folder : emptied) store_.tidy(folder, parent_of(work_));
  for (size_t i = 0; journal.state && i < journal.states.size(); ++i) {
    lease_.check();
    store_.put(journal.states[i], *journal.state);
  }
}

void Site::clear(const std::string& prefix, bool with_uploads) {
  std::vector<Entry> files = store_.children(work_, prefix);
  std::erase_if(files, [&](const Entry& file) {
    return !file.path.starts_with(work_ + prefix) || file.path == work_ + "lock" || file.kind != Entry::Kind::kFile;
  });
  std::vector<Staged> uploads;
  for (const Entry& file : files) {
    if (!with_uploads || !file.path.ends_with(kList)) continue;
    std::ranges::move(RemoteJournal::parse(store_.read(file, 0, file.size), parent_of(work_), file.path).puts,
                      std::back_inserter(uploads));
  }
  const auto check = [&] {
    if (prefix.empty()) lease_.check();
  };
  for_each(store_, uploads.size(), [&](size_t i) {
    check();
    store_.abort(uploads[i], /*all=*/true);
  });
  for_each(store_, files.size(), [&](size_t i) {
    check();
    store_.remove(files[i].path);
  });
}

void Site::leave() {
  const bool is_held = lease_.is_surely_held();
  lease_.set_marked(false);
  if (!is_held) {
    clear(attempt_, /*with_uploads=*/false);
    return store_.tidy(work_, work_);
  }
  clear("", /*with_uploads=*/false);
  lease_.release();
}

}  // namespace tablepub
