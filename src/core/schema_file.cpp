#include "core/schema_file.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/error.h"

namespace tablepub {

void read_schema_file(const std::string& path, SchemaEdits& edits) {
  std::ifstream file(path);
  if (!file) fail_errno("read --schema-file", path);
  SchemaEdits listed;
  try {
    const auto document = nlohmann::json::parse(file);
    for (const auto& column : document.at("columns")) {
      const std::string name = column.at("name");
      listed.select.push_back(name);
      if (column.contains("value")) {
        listed.added.emplace_back(name, column["value"]);
      } else if (column.value("source", name) != name) {
        listed.renames.emplace_back(column["source"], name);
      }
      // Nested types, which preview prints with angle brackets, can only be kept as they are.
      const std::string type = column.value("type", "");
      if (!type.empty() && type.find_first_of("<[") == std::string::npos) {
        listed.types.push_back({name, parse_type(type), column.value("inferred", "") != type});
      }
      if (column.contains("description")) listed.descriptions.emplace_back(name, column["description"]);
    }
  } catch (const nlohmann::json::exception& error) {
    wrong_usage("--schema-file {} is not what `tablepub preview --json` prints: {}", path, error.what());
  }
  const auto prepend = [](auto& to, const auto& from) { to.insert(to.begin(), from.begin(), from.end()); };
  prepend(edits.renames, listed.renames);
  prepend(edits.types, listed.types);
  prepend(edits.descriptions, listed.descriptions);
  prepend(edits.added, listed.added);
  if (edits.select.empty()) edits.select = listed.select;
}

}  // namespace tablepub
