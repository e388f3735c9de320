#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "core/options.h"

namespace tablepub {

// The text given for an option, and the ways to read it.
struct Option::Value {
  const Option& option;
  const std::string& text;

  [[noreturn]] void refuse(std::string_view expected) const;

  const std::string& filled() const;
  size_t choice() const;
  int64_t count(int64_t least = 0) const;
  double percent() const;
  int64_t bytes(int64_t least) const;
  std::chrono::seconds duration() const;
  char character() const;
  char decimal_mark() const;
  const std::chrono::time_zone* zone() const;
  Assignment assignment() const;
  // Comma-separated; double quotes protect a name that holds a comma.
  std::vector<std::string> list() const;
  std::vector<PartitionRule> partition_rules() const;
};

}  // namespace tablepub
