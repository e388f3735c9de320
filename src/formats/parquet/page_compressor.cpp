#include "formats/parquet/page_compressor.h"

#include <algorithm>

#include "formats/codecs.h"
#include "formats/parquet/anchored_snappy.h"

namespace tablepub {
namespace {

using Content = PageCompressor::Content;

constexpr size_t kSmallestTrial = 8 << 10;
constexpr size_t kLargestTrial = 32 << 10;
constexpr int64_t kBytesBetweenTrials = 4 << 20;
constexpr double kAllowedGrowth = 1.08;

void pack(std::string_view page, Content content, std::optional<size_t> anchor, Bytes& out) {
  out.clear();
  if (anchor) return anchored_snappy(page, content == Content::kText ? std::nullopt : anchor, out);
  compress("snappy", page, out);
}

}  // namespace

int PageCompressor::choose(std::string_view values, Content content) {
  Bytes out;
  const auto size_of = [&](size_t sample, std::optional<size_t> anchor) {
    pack(values.substr(0, sample), content, anchor, out);
    return static_cast<double>(out.size());
  };
  std::array<double, 8> sizes{};
  for (size_t anchor = 0; content != Content::kText && anchor < sizes.size(); ++anchor)
    sizes[anchor] = size_of(kSmallestTrial, anchor);
  const auto best = std::ranges::min_element(sizes) - sizes.begin();
  return size_of(kLargestTrial, best) <= size_of(kLargestTrial, std::nullopt) * kAllowedGrowth ? static_cast<int>(best)
                                                                                               : kLibrary;
}

void PageCompressor::compress(std::string_view page, Content content, size_t values_at, Bytes& out) {
  const std::string_view values = page.substr(values_at);
  const int64_t until_trial = bytes_until_trial_ -= std::ssize(values);
  if (content != Content::kOther && until_trial < 0 && values.size() >= kSmallestTrial) {
    bytes_until_trial_ = kBytesBetweenTrials;
    anchor_ = choose(values, content);
  }
  const int anchor = content == Content::kOther ? kLibrary : anchor_.load();
  pack(page, content, anchor == kLibrary ? std::nullopt : std::optional(values_at + anchor), out);
}

}  // namespace tablepub
