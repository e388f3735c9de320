#include "cli/connections_commands.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/terminal.h"
#include "core/text.h"
#include "core/url.h"
#include "databases/database.h"
#include "drives/drive.h"
#include "publish/report.h"
#include "state/connections.h"

namespace tablepub {
namespace {

std::string name_of(const Invocation& invocation) {
  const std::string& name = invocation.request.sources[0];
  const std::string bare = name.substr(name.starts_with('@') ? 1 : 0);
  // The message leaves it out, since it may be a URL that was given first.
  if (bare.empty() || bare.starts_with("executionid") || !std::ranges::all_of(bare, [](char c) {
        return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.';
      })) {
    wrong_usage(
        "a connection's name has only letters, digits, dots, hyphens and underscores, and does not start with "
        "executionid.");
  }
  return bare;
}

std::string with_typed_password(const std::string& url) {
  const Watch watch(/*show_progress=*/false);
  const auto password = watch.progress.ask_secret ? watch.progress.ask_secret("Password: ") : std::nullopt;
  if (!password) wrong_usage("--ask-password needs a terminal, and an answer.");
  std::string text = without_secrets(url);
  text += text.contains('?') ? "&password=" : "?password=";
  for (const char c : *password) text += fmt::format("%{:02X}", static_cast<uint8_t>(c));
  return text;
}

}  // namespace

int run_connections_add(const Invocation& invocation) {
  const std::string name = name_of(invocation);
  SavedConnection saved{.url = invocation.request.sources[1]};
  check_location(saved.url);
  // Jobs run in other folders.
  if (scheme_of(saved.url).empty()) saved.url = std::filesystem::absolute(saved.url);
  if (invocation.own.contains("staging-schema")) saved.staging_schema = invocation.own.at("staging-schema");
  if (invocation.own.contains("ask-password")) saved.url = with_typed_password(saved.url);
  edit_connections([&](Connections& connections) {
    if (connections.contains(name) && !invocation.own.contains("replace"))
      wrong_usage("there is a connection {} already. To change it, pass --replace.", name);
    connections[name] = saved;
  });
  print_message(fmt::format("Saved @{}. Try it with: tablepub connections test {}\n", name, name));
  return 0;
}

int run_connections_list(const Invocation& invocation) {
  auto all = nlohmann::ordered_json::array();
  std::vector<std::vector<std::string>> lines = {{"NAME", "URL", "STAGING SCHEMA"}};
  for (const auto& [name, saved] : load_connections()) {
    lines.push_back({name, without_secrets(saved.url), saved.staging_schema});
    all.push_back({{"name", name}, {"url", lines.back()[1]}, {"staging_schema", saved.staging_schema}});
  }
  print_data(invocation.json() ? to_text(all) + '\n' : all.empty() ? "No connections yet.\n" : tabulate(lines));
  return 0;
}

int run_connections_test(const Invocation& invocation) {
  const std::string url = find_connection(load_connections(), name_of(invocation)).url;
  Watch watch(/*show_progress=*/false);
  const Job job;
  Context context(job, Run::start_now(), watch.progress);
  if (const auto database = find_database(url, "", context)) {
    database->begin_reading();
    database->query("SELECT 1");
  } else if (const auto [drive, path] = locate(url, context); !drive->stat(path)) {
    fail("{} does not exist.", path);
  }
  print_message(fmt::format("{} answers.\n", without_secrets(url)));
  return 0;
}

int run_connections_remove(const Invocation& invocation) {
  const std::string name = name_of(invocation);
  edit_connections([&](Connections& connections) {
    find_connection(connections, name);
    connections.erase(name);
  });
  print_message(fmt::format("Removed @{}.\n", name));
  return 0;
}

}  // namespace tablepub
