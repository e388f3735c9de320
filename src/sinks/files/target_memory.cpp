#include "sinks/files/target_memory.h"

#include <nlohmann/json.hpp>

namespace tablepub {
namespace {

constexpr int kVersion = 1;

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the JSON library finds these by their namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetMemory::Written, files, text_columns)

TargetMemory TargetMemory::load(const Drive& drive, const std::string& path) {
  const auto entry = drive.stat(path);
  if (!entry) return {};
  const auto bytes = unwrap(drive.open(path)->Read(entry->size), path);
  try {
    const auto document = nlohmann::json::parse(std::string_view(*bytes));
    if (document.at("version") != kVersion) fail("{} was written by a newer tablepub.", path);
    return {document.at("keys"), document.at("recovered_jobs"), document.at("written")};
  } catch (const nlohmann::json::exception& error) {
    fail("{} is damaged ({}). Deleting it forgets the target's idempotency keys and which files are tablepub's.", path,
         error.what());
  }
}

std::string TargetMemory::to_text() const {
  const nlohmann::json document = {
      {"version", kVersion}, {"keys", keys}, {"recovered_jobs", recovered_jobs}, {"written", written}};
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace tablepub
