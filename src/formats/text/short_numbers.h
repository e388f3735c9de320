#pragma once

#include <cstdint>
#include <span>

#include "formats/text/cell.h"

// Numbers of up to eight characters and a minus, read a vector at a time from up to 64 cells.
// Both return a bit for each cell that they have left to another reader.
namespace tablepub {

uint64_t read_short_integers(std::span<const Cell> cells, int64_t* values);
uint64_t read_short_doubles(std::span<const Cell> cells, int mark, double* values);

}  // namespace tablepub
