#pragma once

#include <string>
#include <vector>

#include "drives/drive.h"
#include "formats/format.h"
#include "sinks/files/path_template.h"
#include "sinks/files/target_memory.h"

namespace tablepub {

// A file, folder or template destination, as the parts of the file sink share it.
struct Destination {
  Destination(const Location& location, Context& context);

  bool is_single_file() const { return !path.has_tokens && !path.is_folder; }
  // Applies the options that depend on the format, once files that exist have had their say in it.
  void settle_format();
  Claim claim() const;
  // Whether only the rows tell which containers the job writes to.
  bool spans_containers() const { return path.root.ends_with("://"); }
  std::vector<std::string> memory_paths() const;
  // Those that readers would take for the table in a folder, whoever wrote them.
  std::vector<Entry> data_files(const std::string& folder) const;
  // Whether tablepub can read the file, and only Hive's folders lie between it and `folder`.
  static bool is_in_table(std::string_view path, std::string_view folder);
  // Templates under one root share a memory, but not their idempotency keys. Empty without a key.
  std::string remembered_key() const;
  std::string part_name(int number) const;
  static bool is_own_part(std::string_view path);

  Context& context;
  const Output& output;
  std::shared_ptr<const Drive> own_drive;
  const Drive& drive;
  std::string name;  // Without secrets.
  PathTemplate path;
  std::set<std::string> containers;  // If it spans them, once they are known.
  bool is_scouting = false;          // It rehearses, to find them.
  bool is_stream = false;
  FormatChoice format;
  WriteOptions write;
  TargetMemory memory;
};

}  // namespace tablepub
