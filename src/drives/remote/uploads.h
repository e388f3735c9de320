#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "drives/remote/scratch.h"
#include "drives/remote/store.h"

namespace tablepub {

// Sends any number of growing files to a store, several requests at a time. One thread calls it.
class Uploads {
 public:
  // `announce` records files, on any thread, before the store hears of them.
  Uploads(Store& store, std::function<void(std::span<const Staged>)> announce);
  Uploads(const Uploads&) = delete;
  Uploads& operator=(const Uploads&) = delete;
  ~Uploads();

  // Returns the file's number.
  size_t add(Staged file);
  // It waits while too much is unsent. Any of these three throws the failure of any upload.
  void append(size_t file, std::string_view bytes);
  void close(size_t file);
  void finish();
  // Starts nothing more, and waits for the requests under way.
  void halt();

  // Once all is finished or halted.
  std::vector<Staged> files() const;

  // The bytes of a small file that was sent in one part, if they are kept.
  std::optional<std::string> content(const Staged& file) const;

 private:
  struct File;
  class Reader;

  void submit(std::move_only_function<void()> task);
  void cut_part(File& file);
  void send_part(File& file, size_t number, const std::vector<Scratch::Extent>& extents, int64_t size);
  void start_stream(File& file);
  void announce(const File& file);
  void wait(std::unique_lock<std::mutex>& lock, const std::function<bool()>& done);

  Store& store_;
  std::function<void(std::span<const Staged>)> announce_;
  Scratch scratch_;
  std::mutex announcing_;
  size_t announced_ = 0;

  std::mutex mutex_;  // For all that follows, and for each file.
  std::condition_variable changed_;
  std::vector<std::unique_ptr<File>> files_;
  int64_t unsent_ = 0;     // Of what could be sent now.
  int64_t in_memory_ = 0;  // Of parts under way.
  int64_t kept_ = 0;
  int tasks_ = 0;
  const File* growing_ = nullptr;  // The one that is streamed while it is still written.
  bool halted_ = false;
  std::exception_ptr error_;
  Workers threads_;
};

}  // namespace tablepub
