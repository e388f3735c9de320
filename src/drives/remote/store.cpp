#include "drives/remote/store.h"

#include <algorithm>

namespace tablepub {

std::string top_of(std::string_view path) {
  return std::string(path.substr(0, path.find('/', path.find("://") + 3))) + '/';
}

std::string parent_of(std::string_view path) {
  if (path.size() <= top_of(path).size()) return "";
  return std::string(path.substr(0, path.rfind('/', path.size() - 2) + 1));
}

std::optional<std::string> read_small(Store& store, const std::string& path) {
  const auto entry = store.stat(path);
  if (!entry) return std::nullopt;
  std::string text = entry->size == 0 ? "" : store.read(*entry, 0, entry->size);
  if (std::ssize(text) != entry->size) fail("{} changed while it was read.", path);
  return text;
}

}  // namespace tablepub
