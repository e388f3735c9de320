#include "cli/preview_command.h"

#include <nlohmann/json.hpp>

#include "cli/terminal.h"
#include "core/text.h"
#include "publish/preview.h"
#include "publish/report.h"

namespace tablepub {
namespace {

using Json = nlohmann::ordered_json;

// Values stay text here, so that no JSON reader can round them.
Json to_json(const Preview& preview) {
  Json json = {{"table", preview.table},   {"dialect", Json::object()}, {"options", preview.options},
               {"columns", Json::array()}, {"rows", Json::array()},     {"notes", preview.notes}};
  for (const auto& [name, value] : preview.dialect) json["dialect"][name] = value;
  for (const Preview::Field& field : preview.fields) {
    Json& column = json["columns"].emplace_back(Json{{"name", field.name}, {"type", field.type}});
    if (!field.source.empty()) column["source"] = field.source;
    if (field.inferred) column["inferred"] = field.type;
    if (field.value) column["value"] = *field.value;
    if (!field.description.empty()) column["description"] = field.description;
  }
  for (const auto& row : preview.rows) {
    Json& values = json["rows"].emplace_back(Json::array());
    for (const auto& value : row) values.push_back(value ? Json(*value) : Json());
  }
  return json;
}

std::string to_table(const Preview& preview) {
  constexpr size_t kWidestValue = 32;
  std::vector<std::string> dialect;
  for (const auto& [name, value] : preview.dialect) dialect.push_back(fmt::format("{} {}", name, value));
  std::vector<std::vector<std::string>> lines(3);
  for (const Preview::Field& field : preview.fields) {
    lines[0].push_back(printable(field.name));
    lines[1].push_back(field.type);
    lines[2].emplace_back(std::max(count_characters(lines[0].back()), field.type.size()), '-');
  }
  for (const auto& row : preview.rows) {
    auto& line = lines.emplace_back();
    for (const auto& value : row)
      line.push_back(!value ? "<null>" : value->empty() ? "\"\"" : printable(*value, kWidestValue));
  }
  return fmt::format("Table:   {}\nDialect: {}\n\n{}", preview.table.empty() ? "(name it with --table)" : preview.table,
                     join(dialect, "  "), tabulate(lines));
}

}  // namespace

int run_preview(const Invocation& invocation) {
  Watch watch(/*show_progress=*/false);
  const Preview result = preview(invocation.request, invocation.number("rows", 10), watch.progress);
  print_data(invocation.json() ? to_text(to_json(result)) + '\n' : to_table(result));
  print_notes(result.notes);
  return 0;
}

}  // namespace tablepub
