#include <arrow/util/compression.h>

#include "core/error.h"
#include "formats/parquet/anchored_snappy.h"
#include "random.h"

namespace tablepub {
namespace {

std::string random_page(Random& random) {
  std::vector<std::string> parts(random.pick(std::array{1, 20, 5'000}));
  const bool words = random.one_in(2);
  for (std::string& part : parts) {
    const uint64_t value = random.bits() >> random.below(64);
    part = words ? random.text("abcdefgh", random.one_in(50) ? 400 : 9) + ' '
                 : std::string(reinterpret_cast<const char*>(&value), 8);
  }
  const size_t size = random.below(random.pick(std::array{100, 5'000, 300'000}));
  std::string page;
  while (page.size() < size) page += random.pick(parts);
  return page.substr(0, size);
}

TEST(AnchoredSnappy, TheLibraryReadsItBack) {
  const auto snappy = unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  for_seeds(600, [&](Random& random) {
    Bytes page;
    page.append(random_page(random));
    Bytes packed;
    anchored_snappy(page.view(), random.one_in(2) ? std::optional(random.below(100)) : std::nullopt, packed);
    std::string back(page.size(), '\0');
    const int64_t size =
        unwrap(snappy->Decompress(static_cast<int64_t>(packed.size()), reinterpret_cast<const uint8_t*>(packed.data()),
                                  std::ssize(back), reinterpret_cast<uint8_t*>(back.data())));
    ASSERT_TRUE(back.substr(0, size) == page.view());
  });
}

}  // namespace
}  // namespace tablepub
