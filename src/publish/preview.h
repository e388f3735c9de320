#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/context.h"

namespace tablepub {

// How a job would read its sources, and their first rows.
struct Preview {
  struct Field {
    std::string name;
    std::string source;  // The name in the input; empty for an added column.
    std::string type;
    bool inferred = true;
    std::string description;
    std::optional<std::string> value;  // As given to --add-column.
  };

  std::string table;
  std::vector<Assignment> dialect;
  std::map<std::string, std::vector<std::string>> options;  // The reading options that were given.
  std::vector<Field> fields;
  std::vector<std::vector<std::optional<std::string>>> rows;
  std::vector<std::string> notes;
};

Preview preview(const Request& request, int64_t rows, Progress& progress);

}  // namespace tablepub
