#pragma once

#include "core/job.h"
#include "formats/json/json_chunker.h"
#include "formats/records/records.h"

namespace tablepub {

// Cuts records into cells. One that is not a JSON object is set aside. `positions` has the line or number of each.
std::shared_ptr<Records> cut_json(JsonChunk chunk, const Origins& file, std::span<const int64_t> positions,
                                  const ReadOptions& options);

}  // namespace tablepub
