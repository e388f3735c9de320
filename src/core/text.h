#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tablepub {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
inline bool is_letter(char c) { return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z'; }

size_t count_characters(std::string_view utf8);
std::string ascii_lower(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);

// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

std::vector<std::string> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// %2F becomes a slash. Anything that is no such escape stays.
std::string percent_decoded(std::string_view text);

// The first few items and how many more there are.
std::string list_some(std::span<const std::string> items);

// Users' text for a terminal: control characters escaped, and cut after `limit` bytes.
std::string printable(std::string_view text, size_t limit = 80);
std::string in_quotes(std::string_view text);

// "1 row", "12,000 rows".
std::string counted(int64_t count, std::string_view noun);

// " Did you mean X?" if a candidate is close to `word`, else nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates);

// Lines of cells, padded into columns.
std::string tabulate(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

template <class T>
std::optional<T> to_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace tablepub
