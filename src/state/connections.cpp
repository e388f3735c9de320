#include "state/connections.h"

#include <fcntl.h>
#include <sys/file.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/error.h"
#include "core/text.h"
#include "core/url.h"
#include "databases/database.h"
#include "state/ledger.h"

namespace tablepub {

// NOLINTNEXTLINE(misc-use-internal-linkage): the JSON library finds these by their namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedConnection, url, staging_schema)

namespace {

constexpr int kVersion = 1;

fs::path connections_path() { return state_folder() / "connections.json"; }

// What follows the name of a database's connection is a table.
void resolve(std::string& location, std::string& table, std::string* staging_schema) {
  if (!location.starts_with('@') || location.starts_with("@executionid")) return;
  const size_t slash = std::min(location.size(), location.find('/'));
  const SavedConnection saved = find_connection(load_connections(), location.substr(1, slash - 1));
  const std::string rest = location.substr(std::min(location.size(), slash + 1));
  if (staging_schema != nullptr && staging_schema->empty()) *staging_schema = saved.staging_schema;
  if (!is_database(saved.url, "")) {
    location = slash == location.size() ? saved.url : with_path(saved.url, rest);
    return;
  }
  if (!rest.empty() && !table.empty()) wrong_usage("{} names a table, and so does an option.", location);
  if (!rest.empty()) table = rest;
  location = saved.url;
}

}  // namespace

Connections load_connections() {
  const fs::path path = connections_path();
  if (!status_of(path)) return {};
  std::ifstream file(path);
  if (!file) fail_errno("read", path.native());
  // The parser's own message would quote the file, passwords and all.
  const auto document = nlohmann::json::parse(file, nullptr, /*allow_exceptions=*/false);
  if (!document.is_object()) fail("{} is damaged.", path.string());
  if (document.at("version") != kVersion) fail("{} was written by a newer tablepub.", path.string());
  return document.at("connections");
}

void edit_connections(const std::function<void(Connections&)>& edit) {
  const File folder(private_state_folder(), O_RDONLY);
  while (!folder.try_lock(LOCK_EX)) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  Connections connections = load_connections();
  edit(connections);
  const fs::path next = connections_path() += ".new";
  fs::remove(next);
  const File file(next, O_WRONLY | O_CREAT | O_EXCL, 0600);
  file.write(nlohmann::json{{"version", kVersion}, {"connections", connections}}.dump(2) + '\n');
  file.sync();
  rename_path(next, connections_path());
  folder.sync();
}

SavedConnection find_connection(const Connections& connections, const std::string& name) {
  if (const auto found = connections.find(name); found != connections.end()) return found->second;
  wrong_usage(
      "there is no connection {}.{} See `tablepub connections list`. A file whose name starts with @ is written "
      "./@name.",
      in_quotes(name), did_you_mean(name, connections | std::views::keys | std::ranges::to<std::vector>()));
}

void resolve_connections(Job& job) {
  for (std::string& source : job.sources) resolve(source, job.read.table, nullptr);
  std::string no_table;
  resolve(job.read.archive_to, no_table, nullptr);
  resolve(job.output.to, job.output.table, &job.output.staging_schema);
}

}  // namespace tablepub
