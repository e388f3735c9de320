#pragma once

#include <orc/Reader.hh>
#include <span>
#include <string>

// ORC's library writes one stripe after another on one thread. Here each worker has it write a file of its own, and
// their stripes are joined under one footer.
namespace tablepub {

inline constexpr std::string_view kOrcMagic = "ORC";

// What the footer says about the stripes of one such file.
struct OrcPart {
  std::string tail;        // Its footer and postscript, uncompressed.
  std::string statistics;  // Of its stripes, as they stand in the file.
};

// All that follows the stripes of `parts`, of which there is at least one.
std::string orc_tail(std::span<const OrcPart* const> parts);

// Whether days before October 1582 are counted in the Julian calendar, as Hive and Spark do.
bool has_julian_dates(const orc::Reader& reader);

}  // namespace tablepub
