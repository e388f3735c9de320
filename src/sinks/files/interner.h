#pragma once

#include <cstdint>
#include <vector>

namespace tablepub {

// Numbers 64-bit keys densely, in order of appearance.
class Interner {
 public:
  uint32_t size() const { return size_; }

  uint32_t operator()(uint64_t key) {
    Slot* slot = find(key);
    if (slot->number == kFree) [[unlikely]]
      return insert(key);
    return slot->number;
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Slot {
    uint64_t key = 0;
    uint32_t number = kFree;
  };

  Slot* find(uint64_t key) {
    for (size_t at = ((key ^ (key >> 29)) * 0x9E3779B97F4A7C15) >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      if (slots_[at].key == key || slots_[at].number == kFree) return &slots_[at];
    }
  }

  [[gnu::noinline]] uint32_t insert(uint64_t key) {
    if (size_t{size_} * 4 >= slots_.size()) {
      const auto old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 2));
      --shift_;
      for (const Slot& slot : old) {
        if (slot.number != kFree) *find(slot.key) = slot;
      }
    }
    *find(key) = {key, size_};
    return size_++;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  int shift_ = 54;
  uint32_t size_ = 0;
};

}  // namespace tablepub
