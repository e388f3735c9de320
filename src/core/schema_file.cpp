#include "core/schema_file.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/options.h"

namespace tablepub {

namespace {

void visit_file(const std::string& path, const std::function<void(const nlohmann::json&)>& visit) {
  std::ifstream file(path);
  if (!file) fail_errno("read --schema-file", path);
  try {
    visit(nlohmann::json::parse(file));
  } catch (const nlohmann::json::exception& error) {
    wrong_usage("--schema-file {} is not what `tablepub preview --json` prints: {}", path, error.what());
  }
}

}  // namespace

Request with_saved_options(Request request) {
  const auto given = request.options.find("schema-file");
  if (given == request.options.end() || given->second.empty()) return request;
  visit_file(given->second[0], [&](const nlohmann::json& document) {
    const bool header_given = request.options.contains("header") || request.options.contains("no-header");
    for (const auto& [name, values] : document.value("options", decltype(request.options)())) {
      // A file from someone else must not be able to add a hook or a destination.
      if (is_reading_option(name) && !(header_given && name.ends_with("header")))
        request.options.try_emplace(name, values);
    }
  });
  return request;
}

void read_schema_file(const std::string& path, SchemaEdits& edits) {
  SchemaEdits listed;
  visit_file(path, [&](const nlohmann::json& document) {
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
  });
  const auto prepend = [](auto& to, const auto& from) { to.insert(to.begin(), from.begin(), from.end()); };
  prepend(edits.renames, listed.renames);
  prepend(edits.types, listed.types);
  prepend(edits.descriptions, listed.descriptions);
  prepend(edits.added, listed.added);
  edits.from_file = true;
  if (edits.select.empty()) edits.select = listed.select;
}

}  // namespace tablepub
