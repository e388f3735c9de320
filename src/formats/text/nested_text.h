#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablepub {

// One member of a list or an object.
struct Member {
  std::string key;
  std::optional<std::string> text;  // A string's characters; any other value as it is written.
  bool is_string = false;           // In JSON.
};

// The members of a JSON array, or of a PostgreSQL array such as {1,NULL,"a b"}. Nothing if the text is neither.
std::optional<std::vector<Member>> split_list(std::string_view text);
std::optional<std::vector<Member>> split_object(std::string_view json);

bool is_json(std::string_view text);

}  // namespace tablepub
