#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/target.h"

namespace tablepub {

// How a job ended.
struct Report {
  enum class Status : uint8_t { kPublished, kAlreadyPublished, kDryRun, kFailed, kWrongUsage, kPartial, kCancelled };

  std::string job;
  Status status = Status::kFailed;
  int64_t rows_read = 0;
  int64_t rows_written = 0;
  int64_t rows_rejected = 0;
  int64_t rows_skipped = 0;
  int64_t rows_padded = 0;
  double seconds = 0;
  std::string rejects_file;
  std::vector<std::string> notes;
  std::string to;
  std::string target;
  std::optional<Plan> plan;
  std::optional<Receipt> receipt;
  std::string error;
  Place place;

  void set_error(const std::exception& exception);
  std::string status_name() const;
  int exit_status() const;
  // Without `values`, it holds nothing from the rows, and lists only the first files.
  nlohmann::ordered_json to_json(bool values = true) const;
  std::string error_without_value() const;
};

std::string to_text(const nlohmann::ordered_json& json, int indent = 2);

}  // namespace tablepub
