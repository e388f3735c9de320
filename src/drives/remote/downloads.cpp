#include "drives/remote/downloads.h"

#include <algorithm>

namespace tablepub {
namespace {

constexpr int64_t kKeptBytes = int64_t{1} << 30;
constexpr int64_t kBytesUnderWay = 32 << 20;

int readers_for(const Store::Traits& traits) {
  return std::clamp<int>(kBytesUnderWay / traits.read_bytes, 1, traits.connections);
}

}  // namespace

struct Downloads::Block {
  explicit Block(const Scratch& owner) : scratch(owner) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    if (extent.size > 0) scratch.free(extent);
  }

  const Scratch& scratch;
  Scratch::Extent extent;
  std::shared_future<void> ready;
};

std::shared_ptr<Downloads::Block> Downloads::find(const Entry& file, int64_t number) {
  const int64_t offset = number * store_.traits.read_bytes;
  const int64_t size = std::min(store_.traits.read_bytes, file.size - offset);
  if (size <= 0) return nullptr;
  const Key key(file.path, file.identity, number);
  const std::scoped_lock lock(mutex_);
  if (const auto known = blocks_.find(key); known != blocks_.end()) return known->second;
  for (bytes_ += size; bytes_ > kKeptBytes; by_age_.pop_front()) {
    blocks_.erase(by_age_.front().first);
    bytes_ -= by_age_.front().second;
  }
  const auto block = blocks_[key] = std::make_shared<Block>(scratch_);
  by_age_.emplace_back(key, size);
  std::promise<void> fetched;
  block->ready = fetched.get_future();
  if (!threads_) threads_.emplace(readers_for(store_.traits));
  threads_->submit([this, file, offset, size, block, fetched = std::move(fetched)]() mutable {
    try {
      if (closing_) return;
      const std::string bytes = store_.read(file, offset, size);
      if (std::ssize(bytes) != size)
        fail("{} changed while it was read. --min-age skips files that are still being written.", file.path);
      block->extent = scratch_.put(bytes);
      fetched.set_value();
    } catch (...) {
      fetched.set_exception(std::current_exception());
    }
  });
  return block;
}

size_t Downloads::read(const Entry& file, int64_t offset, std::span<char> out) {
  size_t filled = 0;
  while (filled < out.size() && offset < file.size) {
    const int64_t number = offset / store_.traits.read_bytes;
    const int64_t skipped = offset % store_.traits.read_bytes;
    const auto block = find(file, number);
    // A look at a file's head asks for no more. A reader who passes the middle of a block will.
    const int64_t middle = store_.traits.read_bytes / 2;
    const bool goes_on = skipped <= middle && std::cmp_greater(skipped + out.size() - filled, middle);
    for (int ahead = 1; goes_on && ahead <= readers_for(store_.traits); ++ahead) find(file, number + ahead);
    block->ready.get();
    const size_t got = scratch_.read(block->extent, skipped, out.subspan(filled));
    filled += got;
    offset += static_cast<int64_t>(got);
  }
  return filled;
}

}  // namespace tablepub
