#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/bytes.h"
#include "core/error.h"
#include "core/rows.h"

namespace tablepub {
namespace {

// Scatters one column at a time. Arrow's Take would need a call for each group, and the runs joined first.
class Splitter {
 public:
  Splitter(std::span<const Rows> runs, std::span<const uint32_t> group_of, size_t groups)
      : runs_(runs), group_of_(group_of), slot_of_(group_of.size()), groups_(groups), targets_(groups) {
    for (size_t row = 0; row < group_of.size(); ++row) slot_of_[row] = groups_[group_of[row]].count++;
    for (uint32_t group = 0; group < groups; ++group) {
      if (groups_[group].count > 0) filled_.push_back(group);
    }
  }

  std::vector<Rows> split() && {
    if (filled_.empty()) return std::move(groups_);
    for (const uint32_t group : filled_) groups_[group].columns.reserve(runs_[0].columns.size());
    for (column_ = 0; column_ < runs_[0].columns.size(); ++column_) split_column(runs_[0].columns[column_]->type);
    return std::move(groups_);
  }

 private:
  void split_column(const Type& type) {
    const int bits = arrow::is_fixed_width(type->id()) ? type->bit_width() : 0;
    if (!has_strings(*type) && !std::ranges::contains(std::array{1, 32, 64, 128}, bits)) {
      take(type);
      return;
    }
    for (const uint32_t group : filled_) {
      groups_[group].columns.push_back(std::make_shared<arrow::ArrayData>(
          type, groups_[group].count, arrow::BufferVector(has_strings(*type) ? 3 : 2), /*null_count=*/0));
    }
    if (std::ranges::any_of(runs_, [&](const Rows& run) { return run.columns[column_]->MayHaveNulls(); })) {
      scatter_bits(0);
      for (const uint32_t group : filled_) groups_[group].columns.back()->null_count = arrow::kUnknownNullCount;
    }
    switch (bits) {
      case 1: scatter_bits(1); break;
      case 32: scatter<uint32_t>(); break;
      case 64: scatter<uint64_t>(); break;
      case 128: scatter<std::array<uint64_t, 2>>(); break;
      default: scatter_strings();
    }
  }

  // Gives each group a buffer of `size(group)` bytes, and points targets_ at them.
  void allocate_buffers(size_t index, const auto& size) {
    for (const uint32_t group : filled_) {
      auto buffer = allocate(size(group));
      targets_[group] = buffer->template mutable_data_as<char>();
      groups_[group].columns.back()->buffers[index] = std::move(buffer);
    }
  }

  void for_each_run(const auto& visit) {
    size_t first = 0;
    for (const Rows& run : runs_) {
      visit(*run.columns[column_], group_of_.data() + first, slot_of_.data() + first);
      first += run.count;
    }
  }

  void scatter_bits(size_t index) {
    const auto size = [&](uint32_t group) { return (groups_[group].count + 7) / 8; };
    allocate_buffers(index, size);
    for (const uint32_t group : filled_) std::memset(targets_[group], 0xFF, size(group));
    char* const* targets = targets_.data();
    for_each_run([&](const arrow::ArrayData& data, const uint32_t* groups, const uint32_t* slots) {
      if (!data.buffers[index]) return;
      const uint8_t* bits = data.buffers[index]->data();
      for (int64_t i = 0, count = data.length, offset = data.offset; i < count; ++i) {
        auto& byte = reinterpret_cast<uint8_t&>(targets[groups[i]][slots[i] >> 3]);
        byte ^= static_cast<uint8_t>(static_cast<unsigned>(!bit_at(bits, offset + i)) << (slots[i] & 7));
      }
    });
  }

  template <class T>
  void scatter() {
    allocate_buffers(1, [&](uint32_t group) { return groups_[group].count * sizeof(T); });
    char* const* targets = targets_.data();
    for_each_run([&](const arrow::ArrayData& data, const uint32_t* groups, const uint32_t* slots) {
      const T* values = data.GetValues<T>(1);
      for (int64_t i = 0, count = data.length; i < count; ++i)
        store(targets[groups[i]] + slots[i] * sizeof(T), values[i]);
    });
  }

  void scatter_strings() {
    allocate_buffers(1, [&](uint32_t group) { return (groups_[group].count + 1) * sizeof(int32_t); });
    for (const uint32_t group : filled_) store<int32_t>(targets_[group], 0);
    std::vector<int32_t> sizes(groups_.size());
    char** targets = targets_.data();
    for_each_run([&](const arrow::ArrayData& data, const uint32_t* groups, const uint32_t* slots) {
      const auto* offsets = data.GetValues<int32_t>(1);
      for (int64_t i = 0, count = data.length; i < count; ++i) {
        reinterpret_cast<int32_t*>(targets[groups[i]])[slots[i] + 1] = sizes[groups[i]] += offsets[i + 1] - offsets[i];
      }
    });
    allocate_buffers(2, [&](uint32_t group) { return sizes[group]; });
    for_each_run([&](const arrow::ArrayData& data, const uint32_t* groups, const uint32_t*) {
      const Strings strings(data);
      const int64_t count = data.length;
      const int32_t loose_end = strings.offsets[count] - static_cast<int32_t>(kSlack);
      for (int64_t i = 0; i < count; ++i) {
        const std::string_view value = strings[i];
        char* to = targets[groups[i]];
        targets[groups[i]] = to + value.size();
        if (strings.offsets[i] < loose_end) {
          copy_loosely(to, value.data(), value.size());
        } else {
          std::ranges::copy(value, to);
        }
      }
    });
  }

  void take(const Type& type) {
    arrow::ArrayVector parts;
    for (const Rows& run : runs_) parts.push_back(arrow::MakeArray(run.columns[column_]));
    const auto whole = parts.size() == 1 ? parts[0] : unwrap(arrow::Concatenate(parts));
    std::vector<std::vector<uint32_t>> indices(groups_.size());
    for (uint32_t row = 0; row < group_of_.size(); ++row) indices[group_of_[row]].push_back(row);
    for (const uint32_t group : filled_) {
      const arrow::UInt32Array wanted(groups_[group].count, arrow::Buffer::Wrap(indices[group]));
      groups_[group].columns.push_back(unwrap(arrow::compute::Take(*whole, wanted), type->ToString())->data());
    }
  }

  std::span<const Rows> runs_;
  std::span<const uint32_t> group_of_;
  std::vector<uint32_t> slot_of_;  // Each row's position in its group.
  std::vector<Rows> groups_;
  std::vector<uint32_t> filled_;
  std::vector<char*> targets_;
  size_t column_ = 0;
};

}  // namespace

std::vector<Rows> split_rows(std::span<const Rows> runs, std::span<const uint32_t> group_of, size_t groups) {
  return Splitter(runs, group_of, groups).split();
}

}  // namespace tablepub
