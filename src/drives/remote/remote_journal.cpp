#include "drives/remote/remote_journal.h"

#include <nlohmann/json.hpp>

#include "core/text.h"
#include "drives/remote/transfer.h"

namespace tablepub {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;

// A name need not be UTF-8, as JSON must.
std::string stored(const std::string& path, const std::string& root) {
  return url_escaped(path.substr(root.size()), /*is_path=*/true);
}

std::string restored(const Json& json, const std::string& root) {
  const std::string path = percent_decoded(json.get<std::string>());
  if (('/' + path + '/').contains("/../")) fail("a journal in {} names a path outside it.", root);
  return root + path;
}

Json stored(std::span<const Staged> files, const std::string& root) {
  Json all = Json::array();
  for (const Staged& file : files)
    all.push_back({stored(file.path, root), stored(file.hidden, root), file.size, file.upload, file.parts});
  return all;
}

std::vector<Staged> restored_files(const Json& all, const std::string& root) {
  std::vector<Staged> files;
  for (const Json& file : all)
    files.push_back({restored(file.at(0), root), restored(file.at(1), root), file.at(2), file.at(3), file.at(4)});
  return files;
}

}  // namespace

std::string RemoteJournal::to_text(const std::string& root) const {
  Json json = {{"version", kVersion},        {"puts", stored(puts, root)},     {"removals", Json::array()},
               {"must_be_new", must_be_new}, {"replaces_none", replaces_none}, {"states", stored(states, root)}};
  for (const std::string& path : removals) json["removals"].push_back(stored(path, root));
  if (state_if_recovered) json["state"] = *state_if_recovered;
  return json.dump();
}

RemoteJournal RemoteJournal::parse(const std::string& text, const std::string& root, const std::string& file) {
  try {
    const Json json = Json::parse(text);
    if (json.at("version") != kVersion) fail("{} was written by a newer tablepub.", file);
    RemoteJournal journal{.puts = restored_files(json.at("puts"), root),
                          .must_be_new = json.at("must_be_new"),
                          .replaces_none = json.at("replaces_none"),
                          .states = restored_files(json.at("states"), root)};
    for (const Json& path : json.at("removals")) journal.removals.push_back(restored(path, root));
    if (json.contains("state")) journal.state = json["state"].get<std::string>();
    return journal;
  } catch (const Json::exception& error) {
    fail("{} is damaged ({}).", file, error.what());
  }
}

}  // namespace tablepub
