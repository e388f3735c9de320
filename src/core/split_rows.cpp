#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>

#include "core/bytes.h"
#include "core/error.h"
#include "core/rows.h"

namespace tablepub {
namespace {

// A stretch of a group's one allocation, which saves a trip to the allocator for each buffer.
class Stretch : public arrow::MutableBuffer {
 public:
  Stretch(const std::shared_ptr<arrow::Buffer>& whole, int64_t offset, int64_t size)
      : MutableBuffer(whole, offset, size) {
    capacity_ = whole->capacity() - offset;
  }
};

size_t rounded(size_t size) { return (size + 15) & ~size_t{15}; }

// Gathers one column at a time. Arrow's Take would need a call for each group, and the runs joined first.
class Splitter {
 public:
  Splitter(std::span<const Rows> runs, std::span<const uint32_t> group_of, size_t groups)
      : runs_(runs), order_(allocate(group_of.size() * sizeof(Source))), groups_(groups) {
    std::vector<uint32_t> next(groups);
    for (const uint32_t group : group_of) ++next[group];
    auto* order = order_->mutable_data_as<Source>();
    for (uint32_t group = 0, first = 0; group < groups; ++group) {
      groups_[group].count = next[group];
      if (next[group] > 0) filled_.push_back({.rows = &groups_[group], .sources = {order + first, next[group]}});
      first += std::exchange(next[group], first);
    }
    const uint32_t* group = group_of.data();
    for (uint32_t run = 0; run < runs.size(); ++run) {
      for (uint32_t row = 0, count = runs[run].count; row < count; ++row) order[next[*group++]++] = {run, row};
    }
  }

  std::vector<Rows> split() && {
    if (filled_.empty()) return std::move(groups_);
    const size_t width = runs_[0].columns.size();
    for (column_ = 0; column_ < width; ++column_) measure();
    for (Group& group : filled_) {
      group.memory = allocate(std::exchange(group.used, 0));
      group.rows->columns.reserve(width);
    }
    for (column_ = 0; column_ < width; ++column_) gather();
    return std::move(groups_);
  }

 private:
  struct Source {
    uint32_t run;
    uint32_t row;
  };
  struct Group {
    Rows* rows;
    std::span<const Source> sources;
    std::shared_ptr<arrow::Buffer> memory;
    size_t used = 0;
  };

  const Type& type() const { return runs_[0].columns[column_]->type; }

  // Of a value, or of a string's offset. Zero for the types that are left to Arrow.
  int bits() const {
    const int width = has_strings(*type()) ? 32 : arrow::is_fixed_width(type()->id()) ? type()->bit_width() : 0;
    return std::ranges::contains(std::array{1, 32, 64, 128}, width) ? width : 0;
  }

  bool has_nulls() const {
    return std::ranges::any_of(runs_, [&](const Rows& run) { return run.columns[column_]->MayHaveNulls(); });
  }

  // What `make` gives for each run's column.
  auto per_run(auto make) const {
    std::vector<decltype(make(*runs_[0].columns[0]))> table;
    table.reserve(runs_.size());
    for (const Rows& run : runs_) table.push_back(make(*run.columns[column_]));
    return table;
  }

  void measure() {
    const size_t width = bits();
    if (width == 0) return;
    const bool nulls = has_nulls();
    for (Group& group : filled_) {
      group.used +=
          rounded((group.sources.size() + 1) * width / 8 + 8) + (nulls ? rounded(group.sources.size() / 8 + 8) : 0);
    }
    if (!has_strings(*type())) return;
    const auto offsets = per_run([](const arrow::ArrayData& data) { return data.GetValues<int32_t>(1); });
    for (Group& group : filled_) {
      size_t bytes = 0;
      for (const auto [run, row] : group.sources) bytes += offsets[run][row + 1] - offsets[run][row];
      group.used += rounded(bytes);
    }
  }

  // Buffers are filled in order, so what one scribbles past its end does no harm.
  static char* free_space(const Group& group) { return group.memory->mutable_data_as<char>() + group.used; }

  static void claim(Group& group, size_t index, size_t size) {
    group.rows->columns.back()->buffers[index] = std::make_shared<Stretch>(group.memory, group.used, size);
    group.used += rounded(size);
  }

  void gather() {
    const int width = bits();
    if (width == 0) return take();
    const bool nulls = has_nulls();
    for (const Group& group : filled_) {
      group.rows->columns.push_back(std::make_shared<arrow::ArrayData>(
          type(), group.rows->count, arrow::BufferVector(has_strings(*type()) ? 3 : 2),
          nulls ? arrow::kUnknownNullCount : 0));
    }
    if (nulls) gather_bits(0);
    if (has_strings(*type())) return gather_strings();
    switch (width) {
      case 1: return gather_bits(1);
      case 32: return gather_values<uint32_t>();
      case 64: return gather_values<uint64_t>();
      default: return gather_values<std::array<uint64_t, 2>>();
    }
  }

  void gather_bits(size_t index) {
    const auto bitmaps = per_run(
        [&](const arrow::ArrayData& data) { return std::pair(data.GetValues<uint8_t>(index, 0), data.offset); });
    for (Group& group : filled_) {
      char* out = free_space(group);
      for (size_t first = 0; first < group.sources.size(); first += 64, out += 8) {
        uint64_t word = 0;
        for (size_t i = std::min(group.sources.size(), first + 64); i-- > first;) {
          const auto [bitmap, offset] = bitmaps[group.sources[i].run];
          word =
              2 * word + (bitmap == nullptr ? 1 : static_cast<uint64_t>(bit_at(bitmap, offset + group.sources[i].row)));
        }
        store(out, word);
      }
      claim(group, index, (group.sources.size() + 7) / 8);
    }
  }

  template <class T>
  void gather_values() {
    const auto values = per_run([](const arrow::ArrayData& data) { return data.GetValues<T>(1); });
    for (Group& group : filled_) {
      T* out = reinterpret_cast<T*>(free_space(group));
      for (const auto [run, row] : group.sources) *out++ = values[run][row];
      claim(group, 1, group.sources.size() * sizeof(T));
    }
  }

  void gather_strings() {
    // Near the end of a run there may be no slack.
    const auto table = per_run([](const arrow::ArrayData& data) {
      return std::pair(Strings(data), Strings(data).offsets[data.length] - static_cast<int32_t>(kSlack));
    });
    const auto* runs = table.data();
    for (Group& group : filled_) {
      auto* offsets = reinterpret_cast<int32_t*>(free_space(group));
      claim(group, 1, (group.sources.size() + 1) * sizeof(int32_t));
      char* const bytes = free_space(group);
      int32_t size = *offsets++ = 0;
      for (const auto [run, row] : group.sources) {
        const auto& [strings, loose_end] = runs[run];
        const std::string_view value = strings[row];
        if (strings.offsets[row] < loose_end) [[likely]] {
          copy_loosely(bytes + size, value.data(), value.size());
        } else {
          std::ranges::copy(value, bytes + size);
        }
        *offsets++ = size += static_cast<int32_t>(value.size());
      }
      claim(group, 2, size);
    }
  }

  void take() {
    const auto parts = per_run([](const arrow::ArrayData& data) { return arrow::MakeArray(data.Copy()); });
    const auto whole = parts.size() == 1 ? parts[0] : unwrap(arrow::Concatenate(parts));
    const auto starts = per_run([first = uint32_t{0}](const arrow::ArrayData& data) mutable {
      return std::exchange(first, first + data.length);
    });
    for (const Group& group : filled_) {
      std::vector<uint32_t> indices;
      for (const auto [run, row] : group.sources) indices.push_back(starts[run] + row);
      const arrow::UInt32Array wanted(group.rows->count, arrow::Buffer::Wrap(indices));
      group.rows->columns.push_back(unwrap(arrow::compute::Take(*whole, wanted), type()->ToString())->data());
    }
  }

  std::span<const Rows> runs_;
  std::shared_ptr<arrow::Buffer> order_;  // The sources of all rows, group after group.
  std::vector<Rows> groups_;
  std::vector<Group> filled_;
  size_t column_ = 0;
};

}  // namespace

std::vector<Rows> split_rows(std::span<const Rows> runs, std::span<const uint32_t> group_of, size_t groups) {
  return Splitter(runs, group_of, groups).split();
}

}  // namespace tablepub
