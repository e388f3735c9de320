#include "state/ledger.h"

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/text.h"
#include "state/job_log.h"

namespace tablepub {
namespace {

// Migration n takes a ledger from version n to n + 1. Released ones never change.
constexpr std::array kMigrations = {
    "CREATE TABLE jobs (id TEXT PRIMARY KEY, started INTEGER NOT NULL, status TEXT NOT NULL, folder TEXT NOT NULL, "
    "request TEXT NOT NULL, report TEXT NOT NULL DEFAULT '', open_commit TEXT NOT NULL DEFAULT '')",
};

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

fs::path find_state_folder() {
  if (const std::string home = environment("TABLEPUB_HOME"); !home.empty()) return fs::absolute(home);
  if (const std::string state = environment("XDG_STATE_HOME"); state.starts_with('/'))
    return fs::path(state) / "tablepub";
  if (const std::string home = environment("HOME"); !home.empty()) return fs::path(home) / ".local/state/tablepub";
  fail("neither TABLEPUB_HOME nor HOME is set");
}

}  // namespace

// Worked out once, since a retry changes the working directory.
fs::path state_folder() {
  static const fs::path kFolder = find_state_folder();
  return kFolder;
}

fs::path private_state_folder() {
  fs::path folder = state_folder();
  if (!status_of(folder)) {
    make_folders(folder);
    fs::permissions(folder, fs::perms::owner_all);
  }
  return folder;
}

Ledger::Ledger()
    : connection_(private_state_folder() / "ledger.db", (state_folder() / "ledger.db").string(), /*create=*/true) {
  connection_.run_script("PRAGMA busy_timeout = 30000; PRAGMA journal_mode = TRUNCATE");
  const auto version = [&] { return std::stoul(connection_.value("PRAGMA user_version")); };
  if (version() == kMigrations.size()) return;
  connection_.run_script("BEGIN IMMEDIATE");
  if (version() > kMigrations.size()) fail("the ledger in {} was written by a newer tablepub", state_folder().string());
  for (size_t step = version(); step < kMigrations.size(); ++step) connection_.run_script(kMigrations[step]);
  connection_.run_script(fmt::format("PRAGMA user_version = {}; COMMIT", kMigrations.size()));
}

void Ledger::start(const Run& run, const Request& request) {
  const nlohmann::json json = {{"sources", request.sources}, {"options", request.options}};
  connection_.query(
      "INSERT INTO jobs (id, started, status, folder, request) VALUES (?1, ?2, 'running', ?3, ?4) "
      "ON CONFLICT (id) DO UPDATE SET status = 'running'",
      std::array{run.id, std::to_string(run.started.time_since_epoch().count()), fs::current_path().string(),
                 json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)});
}

void Ledger::set_open_commit(const std::string& id, const std::string& transaction) {
  connection_.query("UPDATE jobs SET open_commit = ?2 WHERE id = ?1", std::array{id, transaction});
}

void Ledger::finish(const std::string& id, const std::string& status, const std::string& report) {
  connection_.query("UPDATE jobs SET status = ?2, report = ?3 WHERE id = ?1", std::array{id, status, report});
}

std::vector<JobRecord> Ledger::select(const std::string& condition, std::span<const std::string> parameters) const {
  std::vector<JobRecord> records;
  for (const auto& row : connection_.query(
           "SELECT id, started, status, folder, request, report, open_commit FROM jobs " + condition, parameters)) {
    const auto request = nlohmann::json::parse(row[4]);
    JobRecord& record =
        records.emplace_back(Run{row[0], Instant(std::chrono::microseconds(std::stoll(row[1])))}, row[2], row[3],
                             Request{request.at("sources"), request.at("options")}, row[5], row[6]);
    if (record.status == "running" && !JobLog::is_running(record.run.id)) {
      // It may have ended since the row was read.
      record.status = connection_.value("SELECT replace(status, 'running', 'interrupted') FROM jobs WHERE id = ?1",
                                        {&record.run.id, 1});
    }
  }
  return records;
}

std::vector<JobRecord> Ledger::latest(int64_t count) const {
  return select(fmt::format("ORDER BY id DESC LIMIT {}", count), {});
}

JobRecord Ledger::find(const std::string& id) const {
  auto found = id == "last" ? latest(1) : select("WHERE instr(id, ?1) > 0 AND ?1 <> '' LIMIT 2", {&id, 1});
  if (found.empty()) wrong_usage("there is no job {}. `tablepub jobs list` shows the ids.", in_quotes(id));
  if (found.size() > 1) wrong_usage("more than one job's id has {} in it. Give more of it.", in_quotes(id));
  return std::move(found[0]);
}

}  // namespace tablepub
