#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/context.h"

namespace tablepub {

// A destination path, taken apart. Tokens that are the same for all rows are already filled in.
struct PathTemplate {
  struct Part {
    enum class Kind : uint8_t { kText, kColumn, kDate };
    Kind kind;
    std::string text;  // The text itself, the column's name, or the date token.
  };

  PathTemplate(const std::string& path, const Context& context);

  // What a date token stands for, given "2024-01-31 09:05:00".
  static std::string date_part(std::string_view token, std::string_view wall_text);

  std::string root;  // The folders before the first token: empty, or ending in a slash. Without tokens, the whole path.
  std::vector<Part> parts;
  bool has_tokens = false;
  bool is_folder = false;
  // What follows the root, with run-time dates filled in. Runs with the same pattern may prune each other's files.
  std::string pattern;
  std::string as_written;  // The same with no token filled in.
};

}  // namespace tablepub
