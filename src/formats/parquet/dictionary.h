#pragma once

#include <span>
#include <vector>

#include "formats/parquet/plain_values.h"

namespace tablepub {

// A column chunk as its distinct values and a code for each value that is not NULL.
template <class Values>
class Dictionary {
 public:
  // Gives up, as early as it can tell, on a column that has too few repeats.
  bool build(std::span<const arrow::ArrayData* const> runs, int64_t rows) {
    constexpr int64_t kTrial = 2048;
    codes_.resize((rows + 8) * sizeof(uint16_t));
    slots_.assign(size_t{1} << slot_bits_, 0);
    Bytes scratch;
    for (const arrow::ArrayData* run : runs) {
      const Values values(*run, scratch);
      for (int64_t first = 0; first < run->length; first += kStep) {
        add(*run, values, first, std::min(run->length, first + kStep));
        const bool all_new = count_ >= kTrial && size() * 100 > count_ * 96;
        if (all_new || size() > kMostEntries || size() * 10 > rows * 6 + 10 || page_.size() > kLargestPage)
          return false;
      }
    }
    std::fill_n(reinterpret_cast<uint16_t*>(codes_.data()) + count_, 8, 0);
    return count_ > 0 && size() * 10 <= count_ * 6 + 10;
  }

  int64_t size() const { return std::ssize(entries_); }
  std::string_view page() const { return page_.view(); }
  std::span<const uint16_t> codes() const {
    return {reinterpret_cast<const uint16_t*>(codes_.data()), static_cast<size_t>(count_)};
  }

  typename Values::Bounds bounds;

 private:
  static constexpr int64_t kStep = 512;
  static constexpr int64_t kMostEntries = 0xFFFF - kStep;
  static constexpr size_t kLargestPage = 1 << 20;

  struct Entry {
    typename Values::Key key;
    size_t offset;  // In the page.
  };

  void add(const arrow::ArrayData& run, const Values& values, int64_t first, int64_t end) {
    // A sparse table makes nearly every look-up hit at once.
    if ((entries_.size() + kStep) * 4 > slots_.size()) grow();
    entries_.reserve(std::bit_ceil(entries_.size() + kStep));
    uint16_t* const start = reinterpret_cast<uint16_t*>(codes_.data()) + count_;
    uint16_t* code = start;
    const uint16_t* slots = slots_.data();
    const Entry* entries = entries_.data();
    const size_t mask = slots_.size() - 1;
    const int shift = 64 - slot_bits_;
    for_each_value(run, first, end, [&](int64_t row) __attribute__((always_inline)) {
      const auto value = values[row];
      const typename Values::Key key(value);
      for (size_t slot = key.hash() >> shift;; slot = (slot + 1) & mask) {
        if (slots[slot] == 0) [[unlikely]] {
          insert(value, slot);
        } else if (const Entry& entry = entries[slots[slot] - 1];
                   !key.equals(entry.key, value, page_.data() + entry.offset)) {
          continue;
        }
        *code++ = slots[slot] - 1;
        return;
      }
    });
    count_ += code - start;
  }

  [[gnu::noinline]] void insert(typename Values::Value value, size_t slot) {
    entries_.push_back({typename Values::Key(value), page_.size()});
    slots_[slot] = static_cast<uint16_t>(entries_.size());
    page_.end_at(Values::write_plain(page_.room(Values::plain_size(value)), value));
    bounds.add(value);
  }

  void grow() {
    slot_bits_ += 2;
    slots_.assign(size_t{1} << slot_bits_, 0);
    for (size_t i = 0; i < entries_.size(); ++i) {
      size_t slot = entries_[i].key.hash() >> (64 - slot_bits_);
      while (slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = static_cast<uint16_t>(i + 1);
    }
  }

  int slot_bits_ = 12;
  std::vector<uint16_t> slots_;  // An entry's position plus one, or zero.
  std::vector<Entry> entries_;
  Bytes page_;
  Bytes codes_;
  int64_t count_ = 0;
};

}  // namespace tablepub
