#include <algorithm>
#include <array>

#include "core/text.h"
#include "formats/avro/avro_encoder.h"
#include "formats/avro/avro_reader.h"
#include "formats/csv/csv_encoder.h"
#include "formats/csv/csv_reader.h"
#include "formats/format.h"
#include "formats/json/json_encoder.h"
#include "formats/json/json_reader.h"
#include "formats/orc/orc_encoder.h"
#include "formats/orc/orc_reader.h"
#include "formats/parquet/parquet_encoder.h"
#include "formats/parquet/parquet_reader.h"
#include "formats/text/text_stream.h"
#include "formats/xlsx/xlsx_encoder.h"
#include "formats/xlsx/xlsx_reader.h"
#include "formats/xml/xml_encoder.h"
#include "formats/xml/xml_reader.h"

namespace tablepub {
namespace {

using namespace std::string_view_literals;

// The first ending of each is the one that is written.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kPackedEndings = {
    {{".gz", "gzip"}, {".gzip", "gzip"}, {".zst", "zstd"}, {".zstd", "zstd"}, {".bz2", "bzip2"}}};

// Files that would make nonsense if they were taken for CSV.
void refuse_other_formats(const InputFile& file, std::string_view start) {
  constexpr std::array<std::pair<std::string_view, const char*>, 6> kMagics = {{
      {"\xD0\xCF\x11\xE0", "an Excel 97 workbook, or one with a password. Save it as a plain .xlsx"},
      {"SQLite format 3", "a SQLite database. Read it with --input-format sqlite"},
      {"%PDF-", "a PDF document, not a table"},
      {"\xFD\x37zXZ", "compressed with xz. Unpack it first"},
      {"7z\xBC\xAF", "a 7-Zip archive. Unpack it first"},
      {"ARROW1\0"sv, "an Arrow file. Save it as Parquet"},
  }};
  for (const auto& [magic, what] : kMagics) {
    if (start.starts_with(magic)) fail("{} is {}.", file.name, what);
  }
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
  using enum Format::Kind;
  static const std::vector<std::string> kWhole = {"none", "gzip", "zstd", "bzip2"};
  static const std::vector<Format> kFormats = {
      {"csv", {".csv", ".txt", ".psv"}, "", kText, kWhole, open_csv, make_csv_encoder},
      {"tsv", {".tsv", ".tab"}, "", kText, kWhole, open_csv, make_csv_encoder},
      {"json", {".json", ".jsonl", ".ndjson"}, "", kText, kWhole, open_json, make_json_encoder},
      {"xml", {".xml"}, "", kText, kWhole, open_xml, make_xml_encoder},
      {"parquet",
       {".parquet", ".pq", ".parq"},
       "PAR1",
       kTyped,
       {"snappy", "none", "gzip", "zstd", "lz4", "brotli"},
       open_parquet,
       make_parquet_encoder},
      {"orc", {".orc"}, "ORC", kTyped, {"snappy", "none", "gzip", "zstd", "lz4"}, open_orc, make_orc_encoder},
      {"avro",
       {".avro"},
       "Obj\x01",
       kTyped,
       {"gzip", "none", "snappy", "zstd", "bzip2", "xz"},
       open_avro,
       make_avro_encoder},
      {"xlsx", {".xlsx", ".xlsm"}, "PK\x03\x04", kSheet, {"gzip"}, open_xlsx, make_xlsx_encoder},
  };
  return kFormats;
}

std::string FormatChoice::extension() const {
  const auto* packed = std::ranges::find(kPackedEndings, compression, [](const auto& ending) { return ending.second; });
  return fmt::format(".{}{}", format->name, packed == kPackedEndings.end() ? "" : packed->first);
}

FormatChoice format_of_path(std::string_view path) {
  std::string name = ascii_lower(path);
  FormatChoice choice;
  for (const auto& [suffix, compression] : kPackedEndings) {
    if (name.ends_with(suffix)) {
      name.resize(name.rfind('.'));
      choice.compression = compression;
    }
  }
  for (const Format& format : formats()) {
    const bool matches = std::ranges::any_of(format.extensions, [&](const auto& end) { return name.ends_with(end); });
    if (matches && (format.is_text() || choice.compression.empty())) choice.format = &format;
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
  FormatChoice by_name = format_of_path(file.name);
  for (const Format& format : formats()) {
    // A CSV file's first column may be called PAR1, but then text follows.
    const bool binary =
        std::ranges::any_of(start, [](char c) { return c >= 0 && c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
    if (!format.magic.empty() && start.starts_with(format.magic) && binary) return {.format = &format};
  }
  refuse_other_formats(file, start);
  if (by_name.format != nullptr && !by_name.format->is_text()) return by_name;
  if (const char* found = format_by_text(file);
      found != nullptr && (by_name.format == nullptr || by_name.format->name != found)) {
    if (by_name.format == nullptr || ascii_lower(file.name).contains(".txt")) return format_named(found, "");
    fail("{} looks like {}, not {}. Say which it is with --input-format.", file.name, found, by_name.format->name);
  }
  return by_name.format != nullptr ? by_name : format_named("csv", "");
}

}  // namespace tablepub
