#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/rows.h"

namespace tablepub {

// Where a batch's rows came from. Consecutive lines take no room.
class Origins {
 public:
  Origins() = default;
  Origins(std::string file, bool counts_lines) : file_(std::move(file)), counts_lines_(counts_lines) {}

  // Rows are added in order; those left out follow the one before.
  void add(int64_t row, int64_t position) {
    if (runs_.empty() || runs_.back().position - runs_.back().row != position - row) runs_.push_back({row, position});
  }
  const std::string& file() const { return file_; }
  // The line or row number, from 1.
  int64_t position(int64_t row) const;
  Place place(int64_t row) const { return place_at(position(row)); }
  Place place_at(int64_t position) const;
  Origins without_rows() const {
    Origins copy(file_, counts_lines_);
    copy.file_number = file_number;
    return copy;
  }

  int64_t file_number = 0;  // In the order of reading.

 private:
  struct Run {
    int64_t row;
    int64_t position;
  };

  std::string file_;
  bool counts_lines_ = true;
  std::vector<Run> runs_;
};

struct BadRow {
  Place place;
  std::string why;  // With the remedy.
  std::string original;
};

// Rows on their way from a source to a sink. Any stage may set rows aside as bad.
class Batch {
 public:
  Rows rows;
  Origins origins;
  std::vector<BadRow> bad;
  int64_t skipped = 0;  // Rows without any value.
  int64_t padded = 0;
  int64_t clipped = 0;  // Rows whose extra cells were dropped.
  int64_t source_bytes = 0;
  // The text of the row at a position, as it stands in the input.
  std::function<std::string(int64_t position)> original;

  // The row stays until drop_rejected. Only the first reason given for it counts.
  void reject(int64_t row, std::string column, std::optional<std::string> value, std::string why);
  bool is_rejected(int64_t row) const { return !rejected_.empty() && rejected_[row] != 0; }
  // Returns whether there were any.
  bool drop_rejected();

 private:
  std::vector<uint32_t> rejected_;
};

}  // namespace tablepub
