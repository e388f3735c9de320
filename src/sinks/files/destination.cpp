#include "sinks/files/destination.h"

#include <algorithm>
#include <filesystem>

#include "core/text.h"
#include "databases/database.h"
#include "drives/local/file.h"
#include "formats/hive_layout.h"

namespace tablepub {
namespace {

// Two jobs in one microsecond aside, parts sort in the order of their jobs and then of their rows.
constexpr std::string_view kPartShape = "part-00000000-000000-xxxxxxxxxx-00000";

FormatChoice choose_format(const Destination& destination) {
  const Output& output = destination.output;
  if (!output.write.format.empty()) {
    FormatChoice choice = format_named(output.write.format, "--format");
    if (choice.format->is_text() && choice.compression.empty())
      choice.compression = format_of_path(destination.name).compression;
    return choice;
  }
  if (destination.path.is_folder) return format_named("parquet", "");
  if (FormatChoice choice = format_of_path(destination.name); choice.format != nullptr) return choice;
  if (destination.is_stream) return format_named("csv", "");
  if (!is_local(destination.name) && is_database(fs::path(destination.name).filename(), ""))
    wrong_usage("a database file must be on local disk.");
  wrong_usage(
      "cannot tell what {} should hold. End it in .csv, .parquet, .json, .xlsx or .db, or in / for a folder, or pass "
      "--format.",
      destination.name);
}

}  // namespace

Destination::Destination(const Location& location, Context& job_context)
    : context(job_context),
      output(context.job().output),
      own_drive(location.drive),
      drive(*own_drive),
      name(location.path),
      path(location.path, context),
      write(output.write) {
  if (drive.traits().is_read_only) wrong_usage("{} can only be read.", name);
  if (spans_containers() && !drive.traits().has_containers) wrong_usage("a server's name cannot have tokens.");
  // An object cannot be in the way of a prefix, and a key may have rights only below that.
  const bool is_prefix = drive.traits().has_containers && !is_single_file();
  const auto entry = path.root == "-" || is_prefix
                         ? std::nullopt
                         : drive.stat(path.root.substr(0, path.root.find_last_not_of('/') + 1));
  const bool is_folder = entry && entry->kind == Entry::Kind::kFolder;
  if (is_single_file() && is_folder)
    wrong_usage("{0} is a folder. To write part files into it, end it in a slash: {0}/", name);

  if (!is_single_file() && entry && !is_folder) fail("cannot write into {}: it is not a folder.", path.root);
  // /dev/stdout may lead to a plain file, which is the shell's to replace.
  is_stream = path.root == "-" || path.root == "/dev/stdout" || (entry && entry->kind == Entry::Kind::kStream);
  format = choose_format(*this);
  if (ascii_lower(name).ends_with(".xlsm"))
    wrong_usage("a workbook without macros must end in .xlsx, or Excel will not open it.");

  if (!path.is_folder && !output.partition_by.empty()) {
    wrong_usage(
        "--partition-by needs a folder: end --to in a slash. For a file for each value, use a template such as "
        "'out/{{{{{}}}}}.csv'.",
        output.partition_by[0].name);
  }
  if (!path.is_folder && (output.max_rows_per_file > 0 || output.max_file_size > 0)) {
    wrong_usage("--max-rows-per-file and --max-file-size need a folder: end --to in a slash.");
  }
  if (is_single_file() && output.mode == Mode::kOverwritePartitions)
    wrong_usage("one file has no partitions to overwrite. Use a folder or a template.");
  if (!format.format->is_text() && (write.delimiter != 0 || write.decimal != 0 || !write.encoding.empty()) &&
      (!path.is_folder || !write.format.empty() || output.mode == Mode::kCreate)) {
    wrong_usage("--out-delimiter, --out-decimal and --out-encoding are for CSV, but the output is {}. See --format.",
                format.format->name);
  }
  if (!output.table.empty())
    wrong_usage("--table needs a database, but {} is not one. For SQLite, end it in .db.", name);
  if (is_stream && !context.job().idempotency_key.empty())
    wrong_usage("--idempotency-key needs a destination that can remember it.");
}

void Destination::settle_format() {
  const std::string& asked = output.write.compression;
  const Format& own = *format.format;
  if (output.row_group_rows > 0 && own.name != "parquet" && own.name != "orc")
    wrong_usage("--row-group-rows is for Parquet and ORC, but the output is {}.", own.name);
  if (asked.empty()) return;
  if (!std::ranges::contains(own.codecs, asked))
    wrong_usage("--compression for {} is one of {}, not {}.", own.name, join(own.codecs), in_quotes(asked));
  write.compression = asked;
  if (!own.is_text()) return;
  const FormatChoice packed{format.format, asked == "none" ? "" : asked};
  // Readers go by a file's name.
  if (!path.is_folder && !is_stream && packed.compression != format.compression)
    wrong_usage("with --compression {}, the name {} should end in {}.", asked, name, packed.extension());
  format = packed;
}

Claim Destination::claim() const {
  return {path.root,
          path.has_tokens  ? Claim::Scope::kUnderFolder
          : path.is_folder ? Claim::Scope::kFolder
                           : Claim::Scope::kFile,
          containers};
}

std::vector<std::string> Destination::memory_paths() const {
  const size_t start = path.root.rfind('/') + 1;
  if (is_single_file())
    return {fmt::format("{}.{}.tablepub", path.root.substr(0, start), path.root.substr(start, 240))};
  std::vector<std::string> paths;
  for (const std::string& folder : spans_containers() ? containers : std::set{path.root})
    paths.push_back(folder + ".tablepub");
  return paths;
}

std::vector<Entry> Destination::data_files(const std::string& folder) const {
  auto files = drive.list(folder);
  std::erase_if(
      files, [&](const Entry& file) { return !hive::is_data_file(std::string_view(file.path).substr(folder.size())); });
  return files;
}

std::string Destination::part_name(int number) const {
  return fmt::format("part-{}-{:05}{}", context.run().id, number, format.extension());
}

bool Destination::is_own_part(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const FormatChoice format = format_of_path(name);
  if (format.format == nullptr || !name.ends_with(format.extension())) return false;
  const std::string_view stem = name.substr(0, name.size() - format.extension().size());
  const auto fits = [](char c, char shape) { return shape == 'x' || (shape == '0' ? is_digit(c) : c == shape); };
  return std::ranges::equal(stem.substr(0, kPartShape.size()), kPartShape, fits) &&
         std::ranges::all_of(stem.substr(kPartShape.size()), is_digit);
}

bool Destination::is_in_table(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  const bool readable = format_of_path(path).format != nullptr || !path.substr(path.rfind('/') + 1).contains('.');
  return readable && std::ssize(hive::partitions_of(path)) == std::ranges::count(path, '/');
}

std::string Destination::remembered_key() const {
  const std::string& key = context.job().idempotency_key;
  return key.empty() || !path.has_tokens ? key : fmt::format("{}\n{}", path.as_written, key);
}

}  // namespace tablepub
