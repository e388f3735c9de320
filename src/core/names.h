#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tablepub {

// The form in which names are compared: case and Unicode composition do not count.
std::string folded(std::string_view name);

// "Order Date" and "orderDate" become "order_date".
std::string snake_case(std::string_view name);

// Trims names, and gives empty and repeated ones new names that no other column has.
std::vector<std::string> distinct_names(std::span<const std::string> names);

// Finds columns by name, ignoring case unless only that tells two apart.
class NameIndex {
 public:
  explicit NameIndex(std::vector<std::string> names);

  std::optional<size_t> find(std::string_view name) const;
  // As find, but an unknown name is wrong usage of `option`.
  size_t require(std::string_view name, std::string_view option) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> positions_;
  std::unordered_map<std::string, size_t> twins_;  // Names that differ from an earlier one only in case.
};

}  // namespace tablepub
