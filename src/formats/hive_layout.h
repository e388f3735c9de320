#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How folders of data files are named, by Hive and all that follow it.
namespace tablepub::hive {

inline constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";

struct Partition {
  std::string name;
  std::optional<std::string> value;

  bool operator==(const Partition&) const = default;
};

std::string escape(std::string_view text);
// The `key=value` folders in a file's path.
std::vector<Partition> partitions_of(std::string_view path);
// Readers pass over names that start with a dot or an underscore.
bool is_hidden(std::string_view relative_path);
// Whether readers would take the file for part of the table, whatever tablepub can read.
bool is_data_file(std::string_view relative_path);

// Beside files of other formats, JSON and XML are manifests and schemas rather than rows.
bool could_be_metadata(std::string_view path);

}  // namespace tablepub::hive
