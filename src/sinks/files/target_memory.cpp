#include "sinks/files/target_memory.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tablepub {
namespace {

constexpr int kVersion = 1;

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the JSON library finds these by their namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetMemory::Written, files, text_columns)

TargetMemory TargetMemory::load(const Drive& drive, std::span<const std::string> paths) {
  TargetMemory all;
  for (const auto& entry : drive.stat_files(paths)) {
    if (!entry) continue;
    const auto bytes = unwrap(drive.input(*entry).open()->Read(entry->size), entry->path);
    TargetMemory own;
    try {
      const auto document = nlohmann::json::parse(std::string_view(*bytes));
      if (document.at("version") != kVersion) fail("{} was written by a newer tablepub.", entry->path);
      own = {document.at("keys"), document.at("recovered_jobs"), document.at("written")};
    } catch (const nlohmann::json::exception& error) {
      fail("{} is damaged ({}). Deleting it forgets the target's idempotency keys and which files are tablepub's.",
           entry->path, error.what());
    }
    all.keys.merge(own.keys);
    for (const std::string& job : own.recovered_jobs) {
      if (!std::ranges::contains(all.recovered_jobs, job)) all.recovered_jobs.push_back(job);
    }
    for (const auto& [pattern, written] : own.written) {
      Written& known = all.written[pattern];
      known.text_columns = written.text_columns;
      for (const auto& [path, facts] : written.files) {
        const int64_t complete = facts.second == 0 ? entry->modified.time_since_epoch().count() : facts.second;
        if (complete >= known.files[path].second) known.files[path] = {facts.first, complete};
      }
    }
  }
  return all;
}

std::string TargetMemory::to_text() const {
  const nlohmann::json document = {
      {"version", kVersion}, {"keys", keys}, {"recovered_jobs", recovered_jobs}, {"written", written}};
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace tablepub
