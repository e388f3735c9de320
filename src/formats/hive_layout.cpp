#include "formats/hive_layout.h"

#include <algorithm>

#include "core/text.h"
#include "formats/format.h"

namespace tablepub::hive {

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = static_cast<uint8_t>(c) < ' ' || std::string_view("\"#%'*/:=?\\\x7F{[]^").contains(c);
    escaped += special ? fmt::format("%{:02X}", static_cast<uint8_t>(c)) : std::string(1, c);
  }
  return escaped;
}

std::vector<Partition> partitions_of(std::string_view path) {
  std::vector<Partition> partitions;
  for (const std::string& folder : split(path.substr(0, path.rfind('/') + 1), '/')) {
    const size_t equals = folder.find('=');
    if (equals == 0 || equals == std::string::npos) continue;
    const std::string value = folder.substr(equals + 1);
    partitions.push_back({percent_decoded(folder.substr(0, equals)),
                          value == kNull ? std::nullopt : std::optional(percent_decoded(value))});
  }
  return partitions;
}

bool is_hidden(std::string_view relative_path) {
  return std::ranges::any_of(split(relative_path, '/'), [](const std::string& name) {
    // Excel keeps a ~$ file beside each open workbook.
    return name.starts_with('.') || name.starts_with("~$") ||
           (name.starts_with('_') && !name.contains('=') && !name.starts_with(kNull));
  });
}

bool could_be_metadata(std::string_view path) {
  const std::string name = ascii_lower(path);
  return name.ends_with(".json") || name.ends_with(".xml");
}

bool is_data_file(std::string_view relative_path) {
  if (is_hidden(relative_path)) return false;
  const std::string name = ascii_lower(relative_path.substr(relative_path.rfind('/') + 1));
  // Hive's own files are called 000000_0, and Hadoop's part-00000.
  if (!name.contains('.'))
    return name.starts_with("part-") || (name.size() >= 8 && name.find_first_not_of("0123456789_") >= 8);
  if (name.ends_with(".txt")) return false;
  return format_of_path(name).format != nullptr;
}

}  // namespace tablepub::hive
