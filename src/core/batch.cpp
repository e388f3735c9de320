#include "core/batch.h"

#include <algorithm>

namespace tablepub {

int64_t Origins::position(int64_t row) const {
  const auto after = std::ranges::upper_bound(runs_, row, {}, &Run::row);
  return after == runs_.begin() ? 0 : std::prev(after)->position + row - std::prev(after)->row;
}

Place Origins::place_at(int64_t position) const {
  return {.file = file_, .line = counts_lines_ ? position : 0, .row = counts_lines_ ? 0 : position};
}

void Batch::reject(int64_t row, std::string column, std::optional<std::string> value, std::string why) {
  rejected_.resize(rows.count);
  if (std::exchange(rejected_[row], 1) != 0) return;
  Place place = origins.place(row);
  place.column = std::move(column);
  place.value = std::move(value);
  bad.push_back({std::move(place), std::move(why), original ? original(origins.position(row)) : ""});
}

bool Batch::drop_rejected() {
  if (rejected_.empty()) return false;
  Origins kept_origins = origins.without_rows();
  for (int64_t row = 0, kept = 0; row < rows.count; ++row) {
    if (rejected_[row] == 0) kept_origins.add(kept++, origins.position(row));
  }
  Rows kept = std::move(split_rows({&rows, 1}, rejected_, 2)[0]);
  rows = kept.count > 0 ? std::move(kept) : rows.slice(0, 0);
  origins = std::move(kept_origins);
  rejected_.clear();
  return true;
}

}  // namespace tablepub
