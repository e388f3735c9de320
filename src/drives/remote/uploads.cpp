#include "drives/remote/uploads.h"

#include <algorithm>

#include "core/bytes.h"

namespace tablepub {
namespace {

constexpr int64_t kPartBytes = 8 << 20;
constexpr size_t kMostParts = 10'000;
constexpr int64_t kMostUnsent = 512 << 20;

// So that a stream can start again by itself, and a small file can be sent again.
constexpr int64_t kKeptAfterSending = 512 << 20;

// Parts grow, so that the 10,000 which S3 allows hold 500 GB.
int64_t part_bytes(size_t number) { return number < 2000 ? kPartBytes : 8 * kPartBytes; }

Bytes read_all(const Scratch& scratch, std::span<const Scratch::Extent> extents) {
  Bytes bytes;
  bytes.room(
      std::ranges::fold_left(extents, int64_t{0}, [](int64_t sum, const auto& extent) { return sum + extent.size; }));
  for (const Scratch::Extent& extent : extents)
    bytes.resize(bytes.size() + scratch.read(extent, 0, {bytes.room(extent.size), static_cast<size_t>(extent.size)}));
  return bytes;
}

}  // namespace

struct Uploads::File {
  size_t number = 0;
  Staged staged;
  std::deque<std::pair<int64_t, Scratch::Extent>> extents;  // That are still needed, with their places in the file.
  int64_t taken = 0;                                        // By parts, or by the stream.
  std::optional<std::vector<Scratch::Extent>> kept;
  bool closed = false;
  bool streaming = false;
  std::mutex starting;
  bool started = false;
};

class Uploads::Reader : public Body {
 public:
  Reader(Uploads& uploads, File& file) : uploads_(uploads), file_(file) {}

  size_t read(int64_t offset, std::span<char> out) override {
    std::unique_lock lock(uploads_.mutex_);
    uploads_.changed_.wait(lock, [&] { return offset < file_.staged.size || file_.closed || uploads_.halted_; });
    if (uploads_.halted_) throw Error(Error::Kind::kCancelled, "the upload is no longer wanted.");
    if (offset >= file_.staged.size) return 0;
    auto& extents = file_.extents;
    if (offset < extents.front().first)
      throw TransientError(fmt::format("the upload of {} broke off.", file_.staged.path));
    for (; extents.size() > 1 && extents[1].first < offset - kKeptAfterSending; extents.pop_front())
      uploads_.scratch_.free(extents.front().second);
    const auto [start, extent] =
        *std::prev(std::ranges::upper_bound(extents, offset, {}, [](const auto& own) { return own.first; }));
    const int64_t end = std::min(start + extent.size, offset + std::ssize(out));
    uploads_.unsent_ -= std::max<int64_t>(0, end - file_.taken);
    file_.taken = std::max(file_.taken, end);
    if (uploads_.unsent_ + std::ssize(out) > kMostUnsent) uploads_.changed_.notify_all();
    lock.unlock();
    return uploads_.scratch_.read(extent, offset - start, out);
  }

 private:
  Uploads& uploads_;
  File& file_;
};

Uploads::Uploads(Store& store, std::function<void(std::span<const Staged>)> announce)
    : store_(store),
      announce_(std::move(announce)),
      scratch_(store.link->context.temp_dir()),
      threads_(store.traits.connections) {}

Uploads::~Uploads() { halt(); }

size_t Uploads::add(Staged file) {
  const std::scoped_lock lock(mutex_);
  return files_.emplace_back(std::make_unique<File>(files_.size(), std::move(file)))->number;
}

// The caller holds the mutex.
void Uploads::submit(std::move_only_function<void()> task) {
  ++tasks_;
  threads_.submit([this, task = std::move(task)]() mutable {
    std::exception_ptr error;
    std::unique_lock lock(mutex_);
    const bool wanted = !halted_;
    lock.unlock();
    try {
      if (wanted) task();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (error && !std::exchange(halted_, true)) error_ = error;
    if (--tasks_ == 0 || halted_) changed_.notify_all();
  });
}

void Uploads::wait(std::unique_lock<std::mutex>& lock, const std::function<bool()>& done) {
  while (!changed_.wait_for(lock, std::chrono::milliseconds(50), [&] { return error_ || done(); }))
    store_.link->context.check_stop();
  if (error_) std::rethrow_exception(error_);
}

// Files that have come up while the last record was written go into one record together.
void Uploads::announce(const File& file) {
  const std::scoped_lock announcing(announcing_);
  if (file.number < announced_) return;
  std::vector<Staged> news;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& own : std::span(files_).subspan(announced_))
      news.push_back({own->staged.path, own->staged.hidden});
  }
  announce_(news);
  announced_ += news.size();
}

void Uploads::send_part(File& file, size_t number, const std::vector<Scratch::Extent>& extents, int64_t size) {
  Staged staged{file.staged.path, file.staged.hidden};
  if (const std::scoped_lock starting(file.starting); !file.started) {
    announce(file);
    store_.start_parts(staged);
    file.staged.upload = staged.upload;
    file.started = true;
  }
  staged.upload = file.staged.upload;
  std::unique_lock lock(mutex_);
  changed_.wait(
      lock, [&] { return in_memory_ == 0 || in_memory_ + size <= store_.link->context.row_budget() / 5 || halted_; });
  if (halted_) return;
  in_memory_ += size;
  if (number == 0 && size < kPartBytes && kept_ + size <= kKeptAfterSending) {
    file.kept = extents;
    kept_ += size;
  }
  const bool is_kept = file.kept.has_value();
  lock.unlock();
  Bytes bytes = read_all(scratch_, extents);
  for (size_t i = 0; !is_kept && i < extents.size(); ++i) scratch_.free(extents[i]);
  std::string name = store_.send_part(staged, number, bytes.view());
  bytes = {};
  lock.lock();
  file.staged.parts[number] = std::move(name);
  in_memory_ -= size;
  unsent_ -= size;
  changed_.notify_all();
}

void Uploads::cut_part(File& file) {
  if (file.staged.parts.size() == kMostParts)
    fail("{} would be larger than the limit of 500 GB. Write a folder, with --max-file-size.", file.staged.path);
  std::vector<Scratch::Extent> extents;
  for (const auto& [start, extent] : std::exchange(file.extents, {})) extents.push_back(extent);
  const int64_t size = file.staged.size - std::exchange(file.taken, file.staged.size);
  unsent_ += size;
  submit([this, &file, number = file.staged.parts.size(), extents = std::move(extents), size] {
    send_part(file, number, extents, size);
  });
  file.staged.parts.emplace_back();
}

void Uploads::start_stream(File& file) {
  file.streaming = true;
  unsent_ += file.staged.size;
  submit([this, &file] {
    Reader reader(*this, file);
    store_.send({file.staged.path, file.staged.hidden}, reader);
    for (const auto& [start, extent] : std::exchange(file.extents, {})) scratch_.free(extent);
  });
}

void Uploads::append(size_t number, std::string_view bytes) {
  File& file = *files_[number];
  while (!bytes.empty()) {
    // Some servers want all parts but the last to be of one size.
    const int64_t room =
        store_.traits.takes_parts ? part_bytes(file.staged.parts.size()) - (file.staged.size - file.taken) : kPartBytes;
    const Scratch::Extent extent = scratch_.put(bytes.substr(0, room));
    bytes.remove_prefix(extent.size);
    std::unique_lock lock(mutex_);
    file.extents.emplace_back(std::exchange(file.staged.size, file.staged.size + extent.size), extent);
    if (store_.traits.takes_parts) {
      if (extent.size == room) cut_part(file);
    } else if (file.streaming) {
      unsent_ += extent.size;
      changed_.notify_all();
    } else if (growing_ == nullptr && file.staged.size >= kPartBytes && store_.traits.connections > 1) {
      // It holds a connection until its end, so only one file may.
      growing_ = &file;
      start_stream(file);
    }
    wait(lock, [&] { return unsent_ <= kMostUnsent; });
  }
}

void Uploads::close(size_t number) {
  File& file = *files_[number];
  std::unique_lock lock(mutex_);
  file.closed = true;
  if (store_.traits.takes_parts) {
    if (file.staged.size > file.taken || file.staged.parts.empty()) cut_part(file);
  } else if (file.streaming) {
    growing_ = nullptr;
    changed_.notify_all();
  } else {
    start_stream(file);
  }
  wait(lock, [&] { return unsent_ <= kMostUnsent; });
}

void Uploads::finish() {
  std::unique_lock lock(mutex_);
  wait(lock, [&] { return tasks_ == 0; });
}

void Uploads::halt() {
  std::unique_lock lock(mutex_);
  halted_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return tasks_ == 0; });
}

std::optional<std::string> Uploads::content(const Staged& file) const {
  const File& own = **std::ranges::find(files_, file.hidden, [](const auto& each) { return each->staged.hidden; });
  return own.kept.transform([&](const auto& extents) { return std::string(read_all(scratch_, extents).view()); });
}

std::vector<Staged> Uploads::files() const {
  std::vector<Staged> all;
  for (const auto& file : files_) all.push_back(file->staged);
  return all;
}

}  // namespace tablepub
