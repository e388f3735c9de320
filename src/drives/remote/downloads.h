#pragma once

#include <deque>
#include <future>
#include <map>

#include "drives/remote/scratch.h"
#include "drives/remote/store.h"

namespace tablepub {

// Reads a store's files in blocks, several ahead of the reader, and keeps the latest: a job opens each file a few
// times, and may read all of them twice.
class Downloads {
 public:
  explicit Downloads(Store& store) : store_(store), scratch_(store.link->context.temp_dir()) {}

  Downloads(const Downloads&) = delete;
  Downloads& operator=(const Downloads&) = delete;
  ~Downloads() { closing_ = true; }

  // Fills `out` unless the file ends first.
  size_t read(const Entry& file, int64_t offset, std::span<char> out);
  // Starts on the file's first block.
  void expect(const Entry& file) { find(file, 0); }

 private:
  struct Block;
  using Key = std::tuple<std::string, std::string, int64_t>;

  std::shared_ptr<Block> find(const Entry& file, int64_t number);

  Store& store_;
  Scratch scratch_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Block>> blocks_;
  std::deque<std::pair<Key, int64_t>> by_age_;
  int64_t bytes_ = 0;
  std::atomic<bool> closing_ = false;
  std::optional<Workers> threads_;
};

}  // namespace tablepub
