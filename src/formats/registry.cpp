#include <algorithm>
#include <array>

#include "core/text.h"
#include "formats/csv/csv_encoder.h"
#include "formats/csv/csv_reader.h"
#include "formats/format.h"
#include "formats/parquet/parquet_encoder.h"
#include "formats/parquet/parquet_reader.h"

namespace tablepub {
namespace {

// Files that would make nonsense if they were taken for CSV.
void refuse_other_formats(const InputFile& file, std::string_view start) {
  constexpr std::array<std::pair<std::string_view, const char*>, 8> kMagics = {{
      {"PK\x03\x04", "a zip archive or an Excel workbook"},
      {"\xD0\xCF\x11\xE0", "an Excel 97 workbook"},
      {"SQLite format 3", "a SQLite database, to be read with --input-format sqlite"},
      {"Obj\x01", "an Avro file"},
      {"%PDF-", "a PDF document"},
      {"<?xml", "XML"},
      {"BZh91AY", "compressed with bzip2"},
      {"\xFD\x37zXZ", "compressed with xz"},
  }};
  for (const auto& [magic, what] : kMagics) {
    if (start.starts_with(magic))
      fail("{} is {}. tablepub reads CSV (plain, gzip or zstd) and Parquet.", file.name, what);
  }
  const std::string name = replace_all(replace_all(ascii_lower(file.name), ".gz", ""), ".zst", "");
  for (const char* extension : {".json", ".jsonl", ".ndjson", ".xml", ".orc"}) {
    if (name.ends_with(extension)) {
      fail("{}: tablepub reads CSV and Parquet, not {} files. If it is CSV, pass --input-format csv.", file.name,
           extension);
    }
  }
}

}  // namespace

const std::vector<Format>& formats() {
  static const std::vector<Format> kFormats = {
      {"csv", {".csv", ".txt", ".psv"}, "", true, open_csv, make_csv_encoder},
      {"tsv", {".tsv", ".tab"}, "", true, open_csv, make_csv_encoder},
      {"parquet", {".parquet", ".pq", ".parq"}, "PAR1", false, open_parquet, make_parquet_encoder},
  };
  return kFormats;
}

FormatChoice format_of_path(std::string_view path) {
  std::string name = ascii_lower(path);
  FormatChoice choice;
  for (const auto& [suffix, compression] :
       {std::pair(".gz", "gz"), {".gzip", "gz"}, {".zst", "zst"}, {".zstd", "zst"}}) {
    if (name.ends_with(suffix)) {
      name.resize(name.rfind('.'));
      choice.compression = compression;
    }
  }
  for (const Format& format : formats()) {
    const bool matches = std::ranges::any_of(format.extensions, [&](const auto& end) { return name.ends_with(end); });
    if (matches && (format.is_text || choice.compression.empty())) choice.format = &format;
  }
  return choice;
}

FormatChoice format_named(const std::string& name, std::string_view option) {
  FormatChoice choice = format_of_path("." + name);
  if (choice.format != nullptr) return choice;
  std::vector<std::string> known;
  for (const Format& format : formats()) known.push_back(format.name);
  wrong_usage("{}: unknown format {}.{} The file formats are {}.", option, in_quotes(name), did_you_mean(name, known),
              join(known));
}

FormatChoice format_of_input(const InputFile& file, const std::string& given) {
  if (!given.empty()) return format_named(given, "--input-format");
  const std::string start = unwrap(file.open()->Read(16), file.name)->ToString();
  const FormatChoice by_name = format_of_path(file.name);
  for (const Format& format : formats()) {
    // A CSV file's first column may be called PAR1, but then text follows.
    const bool binary =
        std::ranges::any_of(start, [](char c) { return c >= 0 && c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
    if (!format.magic.empty() && start.starts_with(format.magic) && binary) return {.format = &format};
  }
  refuse_other_formats(file, start);
  return by_name.format != nullptr ? by_name : format_named("csv", "");
}

}  // namespace tablepub
