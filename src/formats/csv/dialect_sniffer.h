#pragma once

#include <string_view>

#include "core/job.h"
#include "formats/csv/dialect.h"

namespace tablepub {

// How many rows of a file's head decide its dialect and header.

// The dialect that reads the head most evenly. What the options give is not detected.
// `whole` says that the head is all of the file. `usual` is the delimiter that the file's name suggests.
Dialect sniff_dialect(std::string_view head, bool whole, const ReadOptions& options, char usual);

}  // namespace tablepub
