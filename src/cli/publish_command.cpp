#include "cli/publish_command.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/terminal.h"
#include "core/text.h"
#include "publish/publish.h"

namespace tablepub {
namespace {

std::string plan_text(const Report& report, const Plan& plan, const Receipt& receipt) {
  std::string text = fmt::format(
      "Dry run: nothing was changed.\n\nTarget:    {}\nAction:    {}\nGuarantee: {}\nRows:      {} to come, {} to "
      "go\n\nColumns:\n",
      report.target, mode_name(plan.action), receipt.guarantee == Guarantee::kAtomic ? "atomic" : "recoverable",
      fmt::group_digits(receipt.rows), fmt::group_digits(receipt.rows_replaced.value_or(0)));
  std::vector<std::vector<std::string>> lines;
  for (size_t i = 0; i < plan.columns.size(); ++i) {
    const auto is = [&](const std::vector<size_t>& some) { return std::ranges::contains(some, i); };
    lines.push_back({printable(plan.columns[i].name), type_name(plan.columns[i].type),
                     is(plan.added)        ? "added"
                     : is(plan.widened)    ? "widened"
                     : is(plan.key)        ? "key"
                     : is(plan.partitions) ? "partition"
                                           : ""});
  }
  text += tabulate(lines, "  ");
  if (!receipt.statements.empty()) text += "\nStatements:\n";
  for (const std::string& sql : receipt.statements) text += fmt::format("  {}\n", replace_all(sql, "\n", "\n  "));
  lines.clear();
  for (const WrittenFile& file : receipt.files)
    lines.push_back({"write", printable(file.path, SIZE_MAX), counted(file.rows, "row"), size_text(file.bytes)});
  for (const std::string& path : receipt.removed_files) lines.push_back({"remove", printable(path, SIZE_MAX)});
  return lines.empty() ? text : text + "\nFiles:\n" + tabulate(lines, "  ");
}

std::string summary(const Report& report) {
  if (report.status != Report::Status::kPublished || !report.receipt)
    return "Already published; nothing was written.\n";
  const auto& files = report.receipt->files;
  int64_t bytes = 0;
  for (const WrittenFile& file : files) bytes += file.bytes;
  const std::string detail =
      files.empty() ? "" : fmt::format("{}, {}, ", counted(std::ssize(files), "file"), size_text(bytes));
  return fmt::format("Published {} to {} ({}{:.2f} s, job {}).\n", counted(report.rows_written, "row"), report.target,
                     detail, report.seconds, report.job);
}

int run(const Invocation& invocation, const std::function<Report(Progress&)>& job) {
  const bool quiet = invocation.own.contains("quiet");
  const auto to = invocation.request.options.find("to");
  const bool data_on_terminal = to != invocation.request.options.end() && to->second[0] == "-";
  const Report report = [&] {
    Watch watch(!quiet && !data_on_terminal);
    return job(watch.progress);
  }();
  print_notes(report.notes);
  if (!report.error.empty()) {
    const bool untouched = report.status == Report::Status::kFailed || report.status == Report::Status::kCancelled;
    print_message(fmt::format("error: {}\n{}", report.error, untouched ? "Nothing was published.\n" : ""));
  }
  const bool dry_run = report.status == Report::Status::kDryRun;
  if (invocation.json()) {
    const std::string text = to_text(report.to_json()) + '\n';
    // The exit status must tell what happened to the data, even if the report cannot be printed.
    std::fputs(text.c_str(), (report.to == "-" || report.to == "/dev/stdout") && !dry_run ? stderr : stdout);
  } else if (dry_run && report.plan && report.receipt) {
    print_data(plan_text(report, *report.plan, *report.receipt));
  } else if (report.error.empty() && !quiet) {
    print_message(summary(report));
  }
  return report.exit_status();
}

}  // namespace

int run_publish(const Invocation& invocation) {
  return run(invocation, [&](Progress& progress) { return publish(invocation.request, progress); });
}

int run_retry(const Invocation& invocation) {
  return run(invocation, [&](Progress& progress) { return retry(invocation.request.sources[0], progress); });
}

}  // namespace tablepub
