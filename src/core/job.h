#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/types.h"

namespace tablepub {

// A job as the user put it. Every front end builds one, and the ledger keeps it for retries.
struct Request {
  std::vector<std::string> sources;
  std::map<std::string, std::vector<std::string>> options;  // By name without dashes. A flag has no values.
};

enum class Mode : uint8_t { kCreate, kAppend, kTruncate, kReplace, kOverwritePartitions, kMerge };
enum class Strategy : uint8_t { kFail, kExact, kRetain, kApplyNewColumns, kApplyNewSchema, kCreate };
enum class Trace : uint8_t { kTerse, kNormal, kVerboseInit, kVerboseData };

using Assignment = std::pair<std::string, std::string>;  // NAME=VALUE

struct ReadOptions {
  std::string format;
  std::string encoding;
  // A zero character means "none".
  std::optional<char> delimiter;
  std::optional<char> quote;
  std::optional<char> escape;
  std::optional<bool> header;
  std::optional<int64_t> skip_rows;
  std::vector<std::string> columns;
  bool pad_short_rows = false;
  bool ignore_extra_columns = false;
  bool trim = false;
  std::optional<std::vector<std::string>> null_words;
  char decimal = 0;
  std::string date_format;
  std::vector<Assignment> column_date_formats;
  bool has_typed_times = false;  // --type says which columns an epoch format is for.
  const std::chrono::time_zone* zone = nullptr;
  std::chrono::seconds min_age{0};
  std::string archive_to;
  std::vector<std::string> record_path;
  bool flatten = false;
  std::string sheet;
  std::string range;
  std::string query;
  std::string table;
};

struct GivenType {
  std::string column;
  Type type;
  bool chosen = true;  // Not just copied from a preview, which may have seen only the first rows.
};

struct SchemaEdits {
  bool snake_names = false;
  std::vector<Assignment> renames;
  std::vector<GivenType> types;
  std::vector<std::string> select;
  std::vector<Assignment> descriptions;
  std::vector<Assignment> added;
  bool from_file = false;
};

struct WriteOptions {
  std::string format;
  char delimiter = 0;
  char decimal = 0;
  std::string encoding;
  bool json_array = false;
  std::string xml_root;
  std::string xml_row;
  std::string compression;
  std::string sheet;
  // Taken over from a file that is appended to.
  std::optional<bool> xml_columns;  // As <col name="id">, not as <id>.
  bool crlf = false;
  bool quote_all = false;
};

// A `--partition-by` entry: a column, or `name=unit(column)`.
struct PartitionRule {
  enum class Unit : uint8_t { kValue, kYear, kMonth, kDay, kHour };
  std::string name;
  std::string column;
  Unit unit = Unit::kValue;
};

struct Output {
  std::string to;
  std::string table;
  std::string ddl;
  std::string staging_schema;
  Mode mode = Mode::kCreate;
  Strategy strategy = Strategy::kFail;
  bool match_position = false;
  bool create_missing = false;
  bool allow_empty = false;
  bool prune = false;
  bool keep_order = false;
  int64_t min_rows = 0;
  std::optional<double> max_shrink_percent;
  std::vector<std::string> key;
  std::vector<PartitionRule> partition_by;
  std::vector<Assignment> partition;
  std::string date_field;
  std::string run_date;
  int64_t max_rows_per_file = 0;
  int64_t max_file_size = 0;
  int64_t row_group_rows = 0;
  WriteOptions write;
  std::vector<std::string> pre_sql;
  std::vector<std::string> post_sql;
};

struct RejectOptions {
  int64_t max_rows = 0;
  std::optional<double> max_percent;
  std::string file;

  bool allowed() const { return max_rows > 0 || max_percent.has_value(); }
};

// A request, checked and typed.
struct Job {
  std::vector<std::string> sources;
  ReadOptions read;
  SchemaEdits edits;
  Output output;
  RejectOptions rejects;
  std::string idempotency_key;
  bool dry_run = false;
  int64_t memory = int64_t{512} << 20;
  int threads = 0;
  std::string temp_dir;
  Trace trace = Trace::kNormal;
};

}  // namespace tablepub
