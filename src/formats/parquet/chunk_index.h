#pragma once

#include <parquet/statistics.h>

#include <cstdint>
#include <map>
#include <vector>

namespace tablepub {

// What the footer says about one column of a row group. Offsets count from the row group's start,
// since it is encoded before its place in the file is known.
struct ChunkIndex {
  int64_t values = 0;
  int64_t offset = 0;
  int64_t data_offset = 0;  // Beyond `offset` if a dictionary page comes first.
  int64_t size = 0;
  int64_t uncompressed_size = 0;
  std::map<parquet::Encoding::type, int32_t> data_pages;
  parquet::EncodedStatistics statistics;
};

struct RowGroupIndex {
  int64_t rows = 0;
  int64_t size = 0;
  std::vector<ChunkIndex> chunks;
};

}  // namespace tablepub
