#include "publish/report.h"

#include <array>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/options.h"
#include "core/text.h"

namespace tablepub {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::pair<const char*, int>, 7> kStatuses = {{{"published", 0},
                                                                   {"already-published", 0},
                                                                   {"dry-run", 0},
                                                                   {"failed", 1},
                                                                   {"failed", 2},
                                                                   {"partial", 3},
                                                                   {"cancelled", 130}}};

Json output_json(const Report& report, size_t most_files) {
  Json json = {{"to", report.to}};
  if (!report.plan || !report.receipt) return json;
  const Receipt& receipt = *report.receipt;
  json["action"] = mode_name(report.plan->action);
  json["guarantee"] = receipt.guarantee == Guarantee::kAtomic ? "atomic" : "recoverable";
  json["rows"] = receipt.rows;
  if (receipt.rows_replaced) json["rows_replaced"] = *receipt.rows_replaced;
  for (const Column& column : report.plan->columns)
    json["columns"].push_back({{"name", column.name}, {"type", type_name(column.type)}});
  if (!receipt.table.empty()) {
    json["table"] = receipt.table;
    json["statements"] = receipt.statements;
    return json;
  }
  json["file_count"] = receipt.files.size();
  json["files"] = Json::array();
  for (const WrittenFile& file : receipt.files | std::views::take(most_files)) {
    json["files"].push_back({{"path", file.path}, {"rows", file.rows}, {"bytes", file.bytes}});
  }
  json["removed_files"] = receipt.removed_files | std::views::take(most_files) | std::ranges::to<std::vector>();
  return json;
}

}  // namespace

void Report::set_error(const std::exception& exception) {
  constexpr std::array kByKind = {Status::kFailed, Status::kWrongUsage, Status::kPartial, Status::kCancelled};
  const auto* ours = dynamic_cast<const Error*>(&exception);
  status = ours == nullptr ? Status::kFailed : kByKind[static_cast<size_t>(ours->kind())];
  place = ours == nullptr ? Place() : ours->place();
  error = exception.what();
}

std::string Report::status_name() const { return kStatuses[static_cast<size_t>(status)].first; }

int Report::exit_status() const { return kStatuses[static_cast<size_t>(status)].second; }

std::string Report::error_without_value() const {
  if (!place.value && place.detail.empty()) return error;
  Place bare = place;
  bare.value.reset();
  const std::string rest = error.substr(place.describe().size());
  return bare.describe() + rest.substr(0, rest.size() - (place.detail.empty() ? 0 : place.detail.size() + 1));
}

Json Report::to_json(bool values) const {
  constexpr size_t kFilesInLedger = 1000;
  Json json = {{"job", job},
               {"status", status_name()},
               {"rows_read", rows_read},
               {"rows_written", rows_written},
               {"rows_rejected", rows_rejected},
               {"rows_skipped", rows_skipped},
               {"rows_padded", rows_padded},
               {"seconds", seconds},
               {"notes", notes},
               {"outputs", Json::array({output_json(*this, values ? INT32_MAX : kFilesInLedger)})}};
  if (job.empty()) json["job"] = nullptr;
  if (!rejects_file.empty()) json["rejects_file"] = rejects_file;
  if (error.empty()) return json;
  Json& problem = json["error"] = {{"message", values ? error : error_without_value()}};
  if (!place.file.empty()) problem["file"] = place.file;
  if (place.line > 0) problem["line"] = place.line;
  if (place.row > 0) problem["row"] = place.row;
  if (!place.column.empty()) problem["column"] = place.column;
  if (place.value && values) problem["value"] = *place.value;
  return json;
}

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tablepub
