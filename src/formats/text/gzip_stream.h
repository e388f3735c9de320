#pragma once

#include <arrow/io/interfaces.h>

#include <memory>

namespace tablepub {

// Every member of a gzip file, inflated by ISA-L, which is more than twice as fast as Arrow's zlib.
std::shared_ptr<arrow::io::InputStream> open_gzip(std::shared_ptr<arrow::io::InputStream> file);

}  // namespace tablepub
