#pragma once

#include <arrow/io/memory.h>

#include <span>

#include "core/rows.h"
#include "formats/parquet/chunk_index.h"

namespace tablepub {

// Whether encode_chunk knows the type. Others are left to Arrow's writer, which is two to four times slower.
bool has_own_encoder(const arrow::DataType& type);

// Appends the pages of one optional, flat column to `sink`: a dictionary where values repeat, else PLAIN; Snappy.
ChunkIndex encode_chunk(std::span<const arrow::ArrayData* const> runs,
                        const std::shared_ptr<arrow::io::OutputStream>& sink);

}  // namespace tablepub
