#include <algorithm>
#include <array>

#include "core/text.h"
#include "formats/csv/csv_encoder.h"
#include "formats/csv/csv_reader.h"
#include "formats/format.h"
#include "formats/json/json_encoder.h"
#include "formats/json/json_reader.h"
#include "formats/parquet/parquet_encoder.h"
#include "formats/parquet/parquet_reader.h"
#include "formats/text/text_stream.h"
#include "formats/xml/xml_encoder.h"
#include "formats/xml/xml_reader.h"

namespace tablepub {
namespace {

// Files that would make nonsense if they were taken for CSV.
void refuse_other_formats(const InputFile& file, std::string_view start) {
  constexpr std::array<std::pair<std::string_view, const char*>, 6> kMagics = {{
      {"PK\x03\x04", "a zip archive or an Excel workbook"},
      {"\xD0\xCF\x11\xE0", "an Excel 97 workbook"},
      {"SQLite format 3", "a SQLite database, to be read with --input-format sqlite"},
      {"Obj\x01", "an Avro file"},
      {"%PDF-", "a PDF document"},
      {"\xFD\x37zXZ", "compressed with xz"},
  }};
  for (const auto& [magic, what] : kMagics) {
    if (start.starts_with(magic)) fail("{} is {}. The file formats are CSV, JSON, XML and Parquet.", file.name, what);
  }
  if (ascii_lower(file.name).ends_with(".orc"))
    fail("{} is ORC. The file formats are CSV, JSON, XML and Parquet.", file.name);
}

// Nothing unless the text starts as only JSON or XML does.
const char* format_by_text(const InputFile& file) {
  std::string start(256, '\0');
  start.resize(TextStream(file, "").read(start.data(), start.size()));
  std::erase_if(start, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  if (start.starts_with("<?xml") || (start.starts_with('<') && start.contains("><"))) return "xml";
  return (start.starts_with("{\"") || start.starts_with("[{\"")) && start.contains("\":") ? "json" : nullptr;
}

}  // namespace

const std::vector<Format>& formats() {
  static const std::vector<Format> kFormats = {
      {"csv", {".csv", ".txt", ".psv"}, "", true, open_csv, make_csv_encoder},
      {"tsv", {".tsv", ".tab"}, "", true, open_csv, make_csv_encoder},
      {"json", {".json", ".jsonl", ".ndjson"}, "", true, open_json, make_json_encoder},
      {"xml", {".xml"}, "", true, open_xml, make_xml_encoder},
      {"parquet", {".parquet", ".pq", ".parq"}, "PAR1", false, open_parquet, make_parquet_encoder},
  };
  return kFormats;
}

FormatChoice format_of_path(std::string_view path) {
  std::string name = ascii_lower(path);
  FormatChoice choice;
  for (const auto& [suffix, compression] :
       {std::pair(".gz", "gz"), {".gzip", "gz"}, {".zst", "zst"}, {".zstd", "zst"}, {".bz2", "bz2"}}) {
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
  if (const char* found = format_by_text(file);
      found != nullptr && (by_name.format == nullptr || by_name.format->name != found)) {
    if (by_name.format == nullptr || ascii_lower(file.name).contains(".txt")) return format_named(found, "");
    fail("{} looks like {}, not {}. Say which it is with --input-format.", file.name, found, by_name.format->name);
  }
  return by_name.format != nullptr ? by_name : format_named("csv", "");
}

}  // namespace tablepub
