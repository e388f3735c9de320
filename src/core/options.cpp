#include "core/options.h"

#include <arrow/type_traits.h>

#include <algorithm>

#include "core/error.h"
#include "core/option_value.h"
#include "core/schema_file.h"
#include "core/text.h"

namespace tablepub {
namespace {

using V = const Option::Value&;

constexpr const char* kModes = "create|append|truncate|replace|overwrite-partitions|merge";

template <class T>
void extend(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void add_date_format(Job& job, V value) {
  const size_t equals = value.filled().find('=');
  if (equals != std::string::npos && equals < value.text.find('%')) {
    job.read.column_date_formats.push_back(value.assignment());
  } else {
    job.read.date_format = value.text;
  }
}

void add_null_word(Job& job, V value) {
  if (!job.read.null_words) job.read.null_words.emplace();
  if (!value.text.empty()) job.read.null_words->push_back(value.text);
}

void set_record_path(Job& job, V value) {
  const std::string path = value.filled().substr(value.text.starts_with("$.") ? 2 : 0);
  job.read.record_path = split(path, path.contains('/') ? '/' : '.');
  std::erase(job.read.record_path, "");
}

// Each format's own tools have their names for the same codecs.
std::string codec_meant(V value) {
  static const std::map<std::string, std::string> kOtherNames = {
      {"uncompressed", "none"}, {"null", "none"},      {"gz", "gzip"},   {"deflate", "gzip"}, {"zlib", "gzip"},
      {"zst", "zstd"},          {"zstandard", "zstd"}, {"bz2", "bzip2"}, {"lz4_raw", "lz4"},  {"lz4raw", "lz4"}};
  const std::string name = ascii_lower(value.filled());
  return kOtherNames.contains(name) ? kOtherNames.at(name) : name;
}

void set_max_rejects(Job& job, V value) {
  if (value.text.ends_with('%')) {
    job.rejects.max_percent = value.percent();
  } else {
    job.rejects.max_rows = value.count();
  }
}

std::vector<Option> destination_options() {
  return {
      {"to", "DESTINATION",
       "A file, a folder ending in / or a path template, on disk or at a URL; a database, a saved connection as @NAME, "
       "or - for standard "
       "output.",
       [](Job& j, V v) { j.output.to = v.filled(); }},
      {"table", "NAME", "The table to write, as TABLE or SCHEMA.TABLE. By default it is named after the first source.",
       [](Job& j, V v) { j.output.table = v.filled(); }},
      {"mode", kModes, "What to do with what is there. The default, create, refuses an existing target.",
       [](Job& j, V v) { j.output.mode = static_cast<Mode>(v.choice()); }},
      {"schema", "fail|exact|retain|apply-new-columns|apply-new-schema|create",
       "What to do when the columns differ from the target's. The default is fail.",
       [](Job& j, V v) { j.output.strategy = static_cast<Strategy>(v.choice()); }},
      {"match", "name|position", "How columns are paired with the target's. The default is name, ignoring case.",
       [](Job& j, V v) { j.output.match_position = v.choice() == 1; }},
      {"key", "COLUMNS...", "The columns that merge matches rows on; the primary key of a new table.",
       [](Job& j, V v) { extend(j.output.key, v.list()); }},
      {"create-missing", "", "Let append, truncate and merge create a missing target.",
       [](Job& j, V) { j.output.create_missing = true; }},
      {"ddl", "SQL", "The CREATE TABLE statement to use when the job creates or replaces the table.",
       [](Job& j, V v) { j.output.ddl = v.filled(); }},
      {"pre-sql", "SQL...", "Run on the target before the source is read, in the job's transaction.",
       [](Job& j, V v) { j.output.pre_sql.push_back(v.text); }},
      {"post-sql", "SQL...", "Run on the target after the write, in the job's transaction.",
       [](Job& j, V v) { j.output.post_sql.push_back(v.text); }},
      {"staging-schema", "SCHEMA", "Where tablepub's own tables go, if you cannot create tables beside the target.",
       [](Job& j, V v) { j.output.staging_schema = v.filled(); }},
      {"keep-order", "", "Forbid speed-ups that reorder a table's rows. Files always keep the order.",
       [](Job& j, V) { j.output.keep_order = true; }},
  };
}

std::vector<Option> safety_options() {
  return {
      {"dry-run", "", "Read everything, check it against the target, print the plan and change nothing.",
       [](Job& j, V) { j.dry_run = true; }},
      {"idempotency-key", "KEY", "Write nothing if a job with this key has already landed in the target.",
       [](Job& j, V v) { j.idempotency_key = v.filled(); }},
      {"allow-empty", "", "Let an input without rows empty the target.",
       [](Job& j, V) { j.output.allow_empty = true; }},
      {"min-rows", "N", "Refuse to publish fewer rows than this.", [](Job& j, V v) { j.output.min_rows = v.count(); }},
      {"max-shrink", "N%", "Refuse an input that is this much smaller than the rows it replaces.",
       [](Job& j, V v) { j.output.max_shrink_percent = v.percent(); }},
      {"max-rejects", "N[%]", "Set aside up to this many bad rows instead of failing at the first.", set_max_rejects},
      {"rejects", "FILE", "The JSON Lines file for bad rows. By default it is kept with the job's log.",
       [](Job& j, V v) { j.rejects.file = v.filled(); }},
  };
}

std::vector<Option> file_options() {
  return {
      {"format", "NAME",
       "What to write: csv, tsv, json, xml, parquet, orc, avro, xlsx, sqlite or duckdb. Text takes .gz, .zst or .bz2 "
       "after it. By "
       "default the extension decides.",
       [](Job& j, V v) { j.output.write.format = ascii_lower(v.filled()); }},
      {"partition-by", "COLUMNS...", "Partition by columns, or by NAME=UNIT(COLUMN) with year, month, day or hour.",
       [](Job& j, V v) { extend(j.output.partition_by, v.partition_rules()); }},
      {"partition", "NAME=VALUE...", "The one partition to write. Rows of other partitions are bad rows.",
       [](Job& j, V v) { j.output.partition.push_back(v.assignment()); }},
      {"date-field", "COLUMN", "The column that fills [YYYY], [MM] and the other date tokens.",
       [](Job& j, V v) { j.output.date_field = v.filled(); }},
      {"run-date", "DATE", "The ISO date or time that fills date tokens. By default it is the job's start.",
       [](Job& j, V v) { j.output.run_date = v.filled(); }},
      {"max-rows-per-file", "N", "Start another part file after this many rows.",
       [](Job& j, V v) { j.output.max_rows_per_file = v.count(1); }},
      {"max-file-size", "SIZE", "Start another part file before one passes this size, such as 128MB.",
       [](Job& j, V v) { j.output.max_file_size = v.bytes(1); }},
      {"compression", "CODEC",
       "none, snappy, gzip, zstd, lz4, brotli, bzip2 or xz, as far as the format has it. The default is snappy for "
       "Parquet and ORC, gzip for Avro, and none for text.",
       [](Job& j, V v) { j.output.write.compression = codec_meant(v); }},
      {"row-group-rows", "N",
       "The rows of each Parquet row group or ORC stripe. By default their size in memory decides.",
       [](Job& j, V v) { j.output.row_group_rows = v.count(1); }},
      {"prune", "", "When replacing, also remove other data files in the folder, or a template's earlier files.",
       [](Job& j, V) { j.output.prune = true; }},
      {"out-delimiter", "CHAR", "The separator of CSV output.",
       [](Job& j, V v) { j.output.write.delimiter = v.character(); }},
      {"out-decimal", "MARK", "The decimal mark of CSV output: point or comma.",
       [](Job& j, V v) { j.output.write.decimal = v.decimal_mark(); }},
      {"out-encoding", "NAME", "The encoding of CSV output, such as utf-8-sig, utf-16 or windows-1252.",
       [](Job& j, V v) { j.output.write.encoding = v.filled(); }},
      {"json-array", "", "Write JSON as one array instead of JSON Lines.",
       [](Job& j, V) { j.output.write.json_array = true; }},
      {"xml-root", "NAME", "The root element of XML output. The default is table.",
       [](Job& j, V v) { j.output.write.xml_root = v.filled(); }},
      {"xml-row", "NAME",
       "The element of each row of XML output, whose values then get elements named after their columns.",
       [](Job& j, V v) { j.output.write.xml_row = v.filled(); }},
      {"out-sheet", "NAME", "The name of the sheet of Excel output. The default is Sheet1.",
       [](Job& j, V v) { j.output.write.sheet = v.filled(); }},
      {"min-age", "TIME", "Skip input files changed more recently than this, such as 5m.",
       [](Job& j, V v) { j.read.min_age = v.duration(); }},
      {"archive-to", "FOLDER", "Move the input files here after the commit.",
       [](Job& j, V v) { j.read.archive_to = v.filled(); }},
  };
}

std::vector<Option> query_options() {
  return {
      {"from-table", "NAME", "The table or view to read.", [](Job& j, V v) { j.read.table = v.filled(); }},
      {"query", "SQL", "The query to read.", [](Job& j, V v) { j.read.query = v.filled(); }},
  };
}

std::vector<Option> reading_options() {
  return {
      {"input-format", "NAME",
       "What the sources hold: csv, tsv, json, xml, parquet, orc, avro, xlsx, sqlite or duckdb. By default the "
       "extension decides.",
       [](Job& j, V v) { j.read.format = ascii_lower(v.filled()); }},
      {"encoding", "NAME",
       "The encoding of text without a byte-order mark, such as windows-1252. The default is UTF-8.",
       [](Job& j, V v) { j.read.encoding = v.filled(); }},
      {"delimiter", "CHAR", "The separator: a character, tab, space, or none for one column. Detected by default.",
       [](Job& j, V v) { j.read.delimiter = v.character(); }},
      {"quote", "CHAR", "The quote character, or none. Detected by default.",
       [](Job& j, V v) { j.read.quote = v.character(); }},
      {"escape", "CHAR", "The character that escapes quotes and separators, or none for doubled quotes only.",
       [](Job& j, V v) { j.read.escape = v.character(); }},
      {"header", "", "The first row names the columns.", [](Job& j, V) { j.read.header = true; }},
      {"no-header", "", "The first row is data.", [](Job& j, V) { j.read.header = false; }},
      {"skip-rows", "N", "Skip this many lines before the table.", [](Job& j, V v) { j.read.skip_rows = v.count(); }},
      {"columns", "NAMES...", "Names for the columns of a file without a header.",
       [](Job& j, V v) { extend(j.read.columns, v.list()); }},
      {"short-rows", "check|pad", "With pad, fill every short row with NULL, even one that looks broken.",
       [](Job& j, V v) { j.read.pad_short_rows = v.choice() == 1; }},
      {"extra-columns", "fail|ignore",
       "With ignore, drop cells beyond the header's last column, or keys that the first record lacks.",
       [](Job& j, V v) { j.read.ignore_extra_columns = v.choice() == 1; }},
      {"record-path", "PATH", "Where the records are in JSON or XML, such as data.items or shop/orders/order.",
       set_record_path},
      {"flatten", "", "Make a column such as address.city of each member of a nested JSON object or XML element.",
       [](Job& j, V) { j.read.flatten = true; }},
      {"sheet", "NAME",
       "The sheet of a workbook to read, by its name or its number from 1. By default it is the first with values.",
       [](Job& j, V v) { j.read.sheet = v.filled(); }},
      {"range", "CELLS",
       "The cells of a sheet to read, such as B3:F100, B3:F or B3, or a name that the workbook defines.",
       [](Job& j, V v) { j.read.range = v.filled(); }},
      {"trim", "", "Remove spaces around text.", [](Job& j, V) { j.read.trim = true; }},
      {"null", "WORD...", "A word that means NULL in every column. It replaces NA, N/A, NULL and \\N.", add_null_word},
      {"decimal", "MARK", "The decimal mark: point or comma.", [](Job& j, V v) { j.read.decimal = v.decimal_mark(); }},
      {"date-format", "[COLUMN=]FORMAT...", "How dates are written: a pattern such as %d/%m/%Y, epoch or epoch-ms.",
       add_date_format},
      {"time-zone", "ZONE", "The zone of times without an offset, of date tokens and of date partitions.",
       [](Job& j, V v) { j.read.zone = v.zone(); }},
  };
}

std::vector<Option> column_options() {
  return {
      {"names", "keep|snake", "With snake, tidy names: Order Date becomes order_date.",
       [](Job& j, V v) { j.edits.snake_names = v.choice() == 1; }},
      {"rename", "OLD=NEW...", "Rename a column.", [](Job& j, V v) { j.edits.renames.push_back(v.assignment()); }},
      {"type", "COLUMN=TYPE...", "Give a column's type, such as text, int64 or decimal(12,2).",
       [](Job& j, V v) { j.edits.types.emplace_back(v.assignment().first, parse_type(v.assignment().second)); }},
      {"select", "COLUMNS...", "Keep only these columns, in this order.",
       [](Job& j, V v) { extend(j.edits.select, v.list()); }},
      {"describe", "COLUMN=TEXT...", "Give a column a comment.",
       [](Job& j, V v) { j.edits.descriptions.push_back(v.assignment()); }},
      {"add-column", "NAME=VALUE...", "Add a column that holds a constant, @file, @now or @executionid.",
       [](Job& j, V v) { j.edits.added.push_back(v.assignment()); }},
      {"schema-file", "FILE", "Take names, types and comments from a file as `preview --json` prints it.",
       [](Job& j, V v) { read_schema_file(v.filled(), j.edits); }},
  };
}

std::vector<Option> resource_options() {
  return {
      {"memory", "SIZE", "The job's memory budget, which also bounds its threads. The default is 512MB.",
       [](Job& j, V v) { j.memory = v.bytes(int64_t{128} << 20); }},
      {"threads", "N", "Use at most this many worker threads. The default is one for each core.",
       [](Job& j, V v) { j.threads = static_cast<int>(std::min<int64_t>(v.count(1), 1024)); }},
      {"temp-dir", "FOLDER", "Where spill and spool files go. The default is $TMPDIR, else /tmp.",
       [](Job& j, V v) { j.temp_dir = v.filled(); }},
      {"trace", "terse|normal|verbose-init|verbose-data", "The detail of the job's log. Only the last logs row values.",
       [](Job& j, V v) { j.trace = static_cast<Trace>(v.choice()); }},
  };
}

void check_combinations(const Request& request, Job& job) {
  Output& output = job.output;
  job.read.has_typed_times =
      std::ranges::any_of(job.edits.types, [](const GivenType& given) { return arrow::is_temporal(given.type->id()); });
  if (!output.ddl.empty() && !output.key.empty() && output.mode != Mode::kMerge)
    wrong_usage("with --ddl, the key belongs in its statement, not in --key.");
  if (job.read.archive_to.contains("[YY") || job.read.archive_to.contains("{{") ||
      job.read.archive_to.contains("@executionid")) {
    wrong_usage("--archive-to takes a plain folder, without tokens.");
  }
  const auto given = [&](const char* name) { return request.options.contains(name); };
  if (given("query") && given("from-table")) wrong_usage("give only one of --query and --from-table.");
  if (given("header") && given("no-header")) wrong_usage("give only one of --header and --no-header.");
  if (given("date-field") && given("run-date")) wrong_usage("give only one of --date-field and --run-date.");
  if (output.strategy == Strategy::kCreate) {
    if (given("mode") && output.mode != Mode::kReplace) {
      wrong_usage("--schema create means --mode replace, and cannot go with --mode {}.", mode_name(output.mode));
    }
    output.mode = Mode::kReplace;
  }
  if (!output.partition.empty() && (output.mode == Mode::kTruncate || output.mode == Mode::kReplace)) {
    wrong_usage(
        "--mode {} removes every partition. To replace just the one that --partition names, use --mode "
        "overwrite-partitions.",
        mode_name(output.mode));
  }
  if (job.read.delimiter.value_or(0) != 0 && job.read.delimiter == job.read.quote.value_or('"')) {
    wrong_usage("--delimiter and --quote must differ.");
  }
  if (job.read.escape.value_or(0) != 0 && job.read.escape == job.read.delimiter) {
    wrong_usage("--delimiter and --escape must differ.");
  }
}

}  // namespace

std::vector<std::string> Option::choices() const {
  return placeholder.contains('|') ? split(placeholder, '|') : std::vector<std::string>();
}

const std::vector<OptionGroup>& option_groups() {
  static const std::vector<OptionGroup> kGroups = {
      {"Destination", false, destination_options()},
      {"Safety", false, safety_options()},
      {"Files", false, file_options()},
      {"Database sources", true, query_options()},
      {"Reading", true, reading_options()},
      {"Columns", true, column_options()},
      {"Resources", true, resource_options()},
  };
  return kGroups;
}

std::string mode_name(Mode mode) { return split(kModes, '|')[static_cast<size_t>(mode)]; }

bool is_reading_option(const std::string& name) {
  return std::ranges::contains(reading_options(), name, &Option::name);
}

Job make_job(const Request& as_given) {
  const Request request = with_saved_options(as_given);
  Job job{.sources = request.sources};
  size_t known = 0;
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      const auto given = request.options.find(option.name);
      if (given == request.options.end()) continue;
      ++known;
      if (option.is_flag()) option.apply(job, {option, ""});
      if (given->second.size() > 1 && !option.repeats()) wrong_usage("--{} can be given only once.", option.name);
      for (const std::string& text : given->second) option.apply(job, {option, text});
    }
  }
  if (known != request.options.size()) wrong_usage("the job has options that this version does not know.");
  if (job.sources.empty()) wrong_usage("name a source: a file, a glob, a folder, a database, or - for standard input.");
  check_combinations(request, job);
  return job;
}

}  // namespace tablepub
