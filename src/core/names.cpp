#include "core/names.h"

#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <unordered_set>

#include "core/error.h"
#include "core/text.h"

namespace tablepub {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_word_character(utf8proc_int32_t c) {
  const auto category = utf8proc_category(c);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

}  // namespace

std::string folded(std::string_view name) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(bytes_of(name), std::ssize(name), &mapped,
                                 static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, decltype(&std::free)> owner(mapped, &std::free);
  return size < 0 ? std::string(name) : std::string(reinterpret_cast<char*>(mapped), size);
}

std::string snake_case(std::string_view name) {
  std::string snake;
  bool gap = false;
  bool after_lower = false;
  while (!name.empty()) {
    utf8proc_int32_t c = 0;
    name.remove_prefix(std::max<utf8proc_ssize_t>(1, utf8proc_iterate(bytes_of(name), std::ssize(name), &c)));
    if (c < 0 || !is_word_character(c)) {
      gap = true;
      continue;
    }
    if (!snake.empty() && (gap || (after_lower && utf8proc_isupper(c) != 0))) snake += '_';
    gap = false;
    after_lower = utf8proc_islower(c) != 0;
    std::array<utf8proc_uint8_t, 4> encoded{};
    snake.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(utf8proc_tolower(c), encoded.data()));
  }
  return snake;
}

std::vector<std::string> distinct_names(std::span<const std::string> names) {
  std::vector<std::string> result;
  std::unordered_set<std::string> taken;
  std::vector<size_t> unusable;
  for (const std::string& name : names) {
    result.emplace_back(trimmed(replace_all(name, std::string_view("\0", 1), "_")));
    if (result.back().empty() || !taken.insert(folded(result.back())).second) unusable.push_back(result.size() - 1);
  }
  std::unordered_map<std::string, int> last_suffix;
  for (const size_t i : unusable) {
    const std::string stem = result[i].empty() ? fmt::format("column_{}", i + 1) : result[i];
    int& suffix = last_suffix.try_emplace(folded(stem), 1).first->second;
    result[i] = stem;
    while (!taken.insert(folded(result[i])).second) result[i] = fmt::format("{}_{}", stem, ++suffix);
  }
  return result;
}

NameIndex::NameIndex(std::vector<std::string> names) : names_(std::move(names)) {
  for (size_t i = 0; i < names_.size(); ++i) {
    if (!positions_.try_emplace(folded(names_[i]), i).second) twins_.try_emplace(names_[i], i);
  }
}

std::optional<size_t> NameIndex::find(std::string_view name) const {
  if (const auto twin = twins_.find(std::string(name));
      twin != twins_.end() && names_[positions_.at(folded(name))] != name)
    return twin->second;
  const auto found = positions_.find(folded(trimmed(name)));
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

size_t NameIndex::require(std::string_view name, std::string_view option) const {
  if (const auto position = find(name)) return *position;
  wrong_usage("{}: there is no column {}.{} The columns are {}.", option, in_quotes(name), did_you_mean(name, names_),
              printable(list_some(names_), 400));
}

}  // namespace tablepub
