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

class Reader {
 public:
  Reader() = default;
  // The bytes need kSlack. The width is at most 32.
  Reader(std::string_view bytes, int bit_width) : rest_(bytes), width_(bit_width) {}

  // False if the bytes end first.
  bool read(std::span<uint32_t> values);
  // Passes over the next `count` values if they are one run of `value`.
  bool skip_run(uint32_t value, size_t count);

 private:
  bool next_run();

  std::string_view rest_;
  size_t width_ = 0;
  size_t left_ = 0;               // In this run.
  const char* packed_ = nullptr;  // Null in a run of one value.
  size_t bit_ = 0;
  uint32_t repeated_ = 0;
};

}  // namespace tablepub::hybrid
