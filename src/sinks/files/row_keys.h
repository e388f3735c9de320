#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/rows.h"
#include "formats/text/calendar.h"
#include "sinks/files/interner.h"

namespace tablepub {

// Gives rows the same small number if they agree in some columns. One thread uses it for batch after batch.
class RowKeys {
 public:
  // Each batch adds the same columns in the same order.
  void start(int64_t rows);
  void add_column(const arrow::ArrayData& data);
  // Times count as equal within each period of `seconds`.
  void add_times(const arrow::ArrayData& data, WallClock clock, int64_t seconds);

  std::span<const uint32_t> keys() const { return keys_; }
  // Of the numbers given so far, for telling when to start afresh.
  size_t footprint() const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  struct Step {
    Interner values;
    Interner pairs;
    std::unordered_map<std::string, uint64_t, Hash, std::equal_to<>> long_texts;
  };

  void add(const arrow::ArrayData& data, auto&& word_of);
  uint64_t word_of_text(std::string_view text);

  std::vector<Step> steps_;
  size_t step_ = 0;
  std::vector<uint32_t> keys_;
};

}  // namespace tablepub
