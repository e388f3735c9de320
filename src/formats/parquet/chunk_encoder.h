#pragma once

#include <arrow/io/memory.h>

#include <span>

#include "core/rows.h"
#include "formats/parquet/chunk_index.h"
#include "formats/parquet/page_compressor.h"

namespace tablepub {

// What a column's earlier chunks have taught. Threads share it.
struct ColumnHistory {
  PageCompressor compressor;
  std::atomic<int> chunks_until_dictionary = 0;  // After one has not paid.
};

// Whether encode_chunk knows the type. Others are left to Arrow's writer, which is two to four times slower.
bool has_own_encoder(const arrow::DataType& type);

// Appends the pages of one optional, flat column to `sink`: a dictionary where values repeat, else PLAIN.
ChunkIndex encode_chunk(std::span<const arrow::ArrayData* const> runs, std::string_view codec, ColumnHistory& history,
                        const std::shared_ptr<arrow::io::OutputStream>& sink);

}  // namespace tablepub
