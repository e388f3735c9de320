#include "formats/text/nested_text.h"

#include <nlohmann/json.hpp>

#include "core/text.h"

namespace tablepub {
namespace {

std::string_view without_spaces(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpaces)));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

// What stands between the outer brackets, cut at each of `separators` that is neither nested nor quoted.
std::optional<std::vector<std::string_view>> cut(std::string_view text, std::string_view brackets,
                                                 std::string_view separators) {
  std::vector<std::string_view> pieces;
  const std::string_view inside = without_spaces(text.substr(1, text.size() - 2));
  size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < inside.size() && depth >= 0; ++i) {
    const char c = inside[i];
    if (c == '\\') {
      ++i;
    } else if (c == '"' || quoted) {
      quoted ^= c == '"';
    } else if (const size_t bracket = brackets.find(c); bracket != std::string_view::npos) {
      depth += bracket % 2 == 0 ? 1 : -1;
    } else if (depth == 0 && separators.contains(c)) {
      pieces.push_back(without_spaces(inside.substr(start, i - start)));
      start = i + 1;
    }
  }
  if (!inside.empty()) pieces.push_back(without_spaces(inside.substr(start)));
  return quoted || depth != 0 ? std::nullopt : std::optional(pieces);
}

std::optional<std::string> json_value(std::string_view text) {
  if (text == "null") return std::nullopt;
  if (!text.starts_with('"')) return std::string(text);
  return text.contains('\\') ? nlohmann::json::parse(text).get<std::string>()
                             : std::string(text.substr(1, text.size() - 2));
}

std::optional<std::vector<Member>> split_postgres_array(std::string_view text) {
  const auto pieces = cut(text, "{}", ",");
  if (!pieces) return std::nullopt;
  std::vector<Member> members;
  for (std::string_view piece : *pieces) {
    Member& member = members.emplace_back();
    if (equals_ignoring_case(piece, "null")) continue;
    if (piece.empty()) return std::nullopt;
    if (piece.starts_with('{')) {
      member.text = piece;
      continue;
    }
    if (piece.size() > 1 && piece.starts_with('"') && piece.ends_with('"')) piece = piece.substr(1, piece.size() - 2);
    std::string& value = member.text.emplace();
    for (size_t i = 0; i < piece.size(); ++i) {
      if (piece[i] == '"' || piece.substr(i) == "\\") return std::nullopt;
      i += piece[i] == '\\' ? 1 : 0;
      value += piece[i];
    }
  }
  return members;
}

}  // namespace

bool is_json(std::string_view text) { return nlohmann::json::accept(text); }

std::optional<std::vector<Member>> split_list(std::string_view text) {
  text = without_spaces(text);
  if (text.starts_with('{') && text.ends_with('}')) return split_postgres_array(text);
  const auto pieces = text.starts_with('[') && is_json(text) ? cut(text, "[]{}", ",") : std::nullopt;
  if (!pieces) return std::nullopt;
  std::vector<Member> members;
  for (const std::string_view piece : *pieces)
    members.push_back({.text = json_value(piece), .is_string = piece.starts_with('"')});
  return members;
}

std::optional<std::vector<Member>> split_object(std::string_view json) {
  json = without_spaces(json);
  const auto pieces = json.starts_with('{') && is_json(json) ? cut(json, "[]{}", ",:") : std::nullopt;
  if (!pieces) return std::nullopt;
  std::vector<Member> members;
  for (size_t i = 0; i < pieces->size(); i += 2)
    members.push_back(
        {json_value((*pieces)[i]).value_or(""), json_value((*pieces)[i + 1]), (*pieces)[i + 1].starts_with('"')});
  return members;
}

}  // namespace tablepub
