#pragma once

#include <deque>
#include <vector>

#include "core/target.h"
#include "formats/text/value_reader.h"
#include "publish/input.h"

namespace tablepub {

// Says what to ask the source for, and turns its batches into batches of the plan's columns.
class Shaper {
 public:
  // Fills in the plan's partition_values.
  Shaper(const Input& input, Plan& plan, const Job& job);

  const std::vector<Wanted>& wanted() const { return wanted_; }
  // Runs on a worker. Rows that break a column's limits or --partition are rejected and dropped.
  void shape(Batch& batch) const;

 private:
  struct Step {
    const Input::Origin* origin = nullptr;  // Null for a column of NULLs.
    size_t read = 0;                        // Its position among the wanted.
    ColumnData constant;
    CellRules rules;
  };

  ColumnData make_column(const Step& step, Batch& batch) const;
  ColumnData date_parts(const Step& step, Batch& batch) const;
  void check_partition(size_t column, const arrow::ArrayData& value, Batch& batch) const;

  const Plan& plan_;
  ReadOptions options_;  // For text of ours: only the zone counts.
  std::vector<Wanted> wanted_;
  std::deque<Step> steps_;
};

}  // namespace tablepub
