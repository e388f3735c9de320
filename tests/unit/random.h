#pragma once

#include <arrow/io/memory.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <random>
#include <string>

#include "core/input_file.h"

namespace tablepub {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  size_t below(size_t limit) { return engine_() % limit; }
  bool one_in(size_t n) { return below(n) == 0; }
  auto pick(const auto& choices) { return choices[below(std::size(choices))]; }

  std::string text(std::string_view alphabet, size_t longest) {
    std::string result(below(longest + 1), ' ');
    for (char& c : result) c = pick(alphabet);
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

// Runs `test` with each seed, and with each instruction set in turn. TABLEPUB_TEST_ROUNDS multiplies the seeds.
inline void for_seeds(int count, const std::function<void(Random&)>& test) {
  const char* rounds = std::getenv("TABLEPUB_TEST_ROUNDS");
  const std::array<int64_t, 3> disabled = {0, HWY_AVX2 - 1, HWY_SSE2 - 1};
  for (int seed = 0; seed < count * (rounds == nullptr ? 1 : std::stoi(rounds)) && !testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    hwy::DisableTargets(disabled[seed % 3]);
    Random random(seed);
    test(random);
  }
  hwy::DisableTargets(0);
}

inline InputFile in_memory(const std::string& bytes) {
  return {"test", std::ssize(bytes),
          [buffer = arrow::Buffer::FromString(bytes)] { return std::make_shared<arrow::io::BufferReader>(buffer); }};
}

}  // namespace tablepub
