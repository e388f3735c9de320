#pragma once

#include <cstdint>
#include <span>

#include "core/bytes.h"

// Parquet's hybrid of run-length and bit-packed coding.
namespace tablepub::hybrid {

void append_varint(Bytes& out, uint64_t value);
void append_run(Bytes& out, uint16_t value, size_t count, int bit_width);
// Up to seven values after the span are read, and must fit the width too.
void append_values(Bytes& out, std::span<const uint16_t> values, int bit_width);

}  // namespace tablepub::hybrid
