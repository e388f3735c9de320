#include "cli/jobs_commands.h"

#include <fmt/chrono.h>

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/terminal.h"
#include "core/text.h"
#include "publish/report.h"
#include "state/job_log.h"
#include "state/ledger.h"

namespace tablepub {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const JobRecord& record) {
  // A report from an earlier attempt says nothing about one that has not ended.
  const bool ended = record.status != "running" && record.status != "interrupted" && !record.report.empty();
  Json json = {{"job", record.run.id}};
  if (ended) json.update(Json::parse(record.report));
  json["status"] = record.status;
  json["started"] = fmt::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(record.run.started));
  json["folder"] = record.folder;
  json["sources"] = record.request.sources;
  json["options"] = record.request.options;
  return json;
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || std::string_view("-_./=,:%@").contains(c); };
  return !word.empty() && std::ranges::all_of(word, is_plain) ? word : '\'' + replace_all(word, "'", "'\\''") + '\'';
}

std::string command_of(const Request& request) {
  std::string text = "tablepub publish";
  for (const std::string& source : request.sources) text += ' ' + shell_word(source);
  for (const auto& [name, values] : request.options) {
    if (values.empty()) text += " --" + name;
    for (const std::string& value : values) text += fmt::format(" --{} {}", name, shell_word(value));
  }
  return text;
}

}  // namespace

int run_jobs_list(const Invocation& invocation) {
  Json all = Json::array();
  std::vector<std::vector<std::string>> lines = {{"JOB", "STATUS", "ROWS", "FROM", "TO"}};
  for (const JobRecord& record : Ledger().latest(invocation.number("limit", 20))) {
    const Json& job = all.emplace_back(to_json(record));
    lines.push_back({record.run.id, record.status, job.contains("rows_written") ? job["rows_written"].dump() : "",
                     printable(join(record.request.sources), 40),
                     printable(record.request.options.at("to").at(0), 60)});
  }
  print_data(invocation.json() ? to_text(all) + '\n' : all.empty() ? "No jobs yet.\n" : tabulate(lines));
  return 0;
}

int run_jobs_show(const Invocation& invocation) {
  const JobRecord record = Ledger().find(invocation.request.sources[0]);
  const Json job = to_json(record);
  std::vector<std::vector<std::string>> lines = {{"Job:", record.run.id},
                                                 {"Status:", record.status},
                                                 {"Started:", job["started"]},
                                                 {"Folder:", record.folder},
                                                 {"Command:", command_of(record.request)}};
  if (job.contains("rows_read")) {
    lines.push_back(
        {"Rows:", fmt::format("{} read, {} written, {} rejected, {} skipped", job["rows_read"].dump(),
                              job["rows_written"].dump(), job["rows_rejected"].dump(), job["rows_skipped"].dump())});
    lines.push_back({"Time:", fmt::format("{:.2f} s", job["seconds"].get<double>())});
    for (const auto& note : job["notes"]) lines.push_back({"Note:", note});
    if (job.contains("error")) lines.push_back({"Error:", job["error"]["message"]});
  }
  if (record.status != "running" && !record.status.ends_with("published"))
    lines.push_back({"Retry:", "tablepub jobs retry " + record.run.id});
  print_data(invocation.json() ? to_text(job) + '\n' : tabulate(lines));
  return 0;
}

int run_jobs_log(const Invocation& invocation) {
  const fs::path path = JobLog::path_of(Ledger().find(invocation.request.sources[0]).run.id);
  const std::ifstream log(path);
  if (!log) fail_errno("read", path.native());
  std::cout << log.rdbuf();
  return 0;
}

int run_jobs_cancel(const Invocation& invocation) {
  const Ledger ledger;
  const JobRecord record = ledger.find(invocation.request.sources[0]);
  const std::string& id = record.run.id;
  if (record.status != "running") fail("job {} is not running; its status is {}.", id, record.status);
  JobLog::ask_to_cancel(id);
  while (JobLog::is_running(id)) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  fs::remove(JobLog::path_of(id, ".cancel"));
  const std::string status = ledger.find(id).status;
  if (status != "cancelled") fail("job {} ended before it could be cancelled; its status is {}.", id, status);
  print_message(fmt::format("Cancelled job {}. Its destination is as it was.\n", id));
  return 0;
}

}  // namespace tablepub
