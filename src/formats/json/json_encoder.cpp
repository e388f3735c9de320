#include "formats/json/json_encoder.h"

#include <arrow/type_traits.h>

#include <algorithm>

#include "core/text_builder.h"
#include "formats/records/record_writer.h"
#include "formats/text/column_formatter.h"
#include "formats/text/nested_text.h"
#include "formats/text/text_packer.h"

namespace tablepub {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

class JsonEncoder : public Encoder {
 public:
  JsonEncoder(const Columns& columns, const WriteOptions& options, const FormatChoice& choice)
      : names_(names_of(columns)), is_array_(options.json_array), compression_(choice.compression) {
    style_ = {.start = is_array_ ? "\n{" : "{", .between = is_array_ ? "," : "", .end = is_array_ ? "}" : "}\n"};
    for (int code = 0; code < ' '; ++code) style_.escapes[code] = fmt::format("\\u{:04x}", code);
    for (const auto& [c, letter] : {std::pair('"', '"'), {'\\', '\\'}, {'\n', 'n'}, {'\r', 'r'}, {'\t', 't'}})
      style_.escapes[c] = {'\\', letter};
    for (const Column& column : columns) {
      const auto id = column.type->id();
      const bool is_json = logical_type(column) == "json";
      const bool bare = is_json || arrow::is_numeric(id) || arrow::is_decimal(id) || arrow::is_nested(id) ||
                        id == arrow::Type::BOOL || id == arrow::Type::DURATION;
      const std::string key = fmt::format("{}\"{}\":", style_.fields.empty() ? "" : ",", escaped(column.name, style_));
      if (is_json) documents_.push_back(style_.fields.size());
      style_.fields.push_back({.before = key, .null = key + "null", .quote = bare ? "" : "\"", .escaped = !bare});
    }
  }

  int64_t piece_bytes() const override { return 0; }

  // A JSON column's text goes in as it is, so it must be one value, on one line.
  void check_values(Batch& batch, std::span<const size_t> columns) const override {
    ColumnFormatter formatter;
    for (const size_t document : documents_) {
      ColumnData& column = batch.rows.columns[columns[document]];
      TextBuilder lines;
      for (int64_t row = 0; const Cell& cell : formatter.format(*column, 0, batch.rows.count)) {
        std::string text(cell.text());
        if (!cell.is_null() && !is_json(text))
          batch.reject(row, names_[document], text, "it is not JSON, although its column says so.");
        std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
        cell.is_null() ? lines.add_null() : lines.add(text);
        ++row;
      }
      column = lines.finish();
    }
  }

  std::string head() const override { return is_array_ ? pack_text("[", compression_) : ""; }
  std::string between() const override { return is_array_ ? pack_text(",", compression_) : ""; }
  std::string tail(std::span<const std::any> /*indexes*/) const override {
    return pack_text(is_array_ ? "\n]\n" : "", compression_);
  }

  Piece encode(std::span<const Rows> runs) const override {
    Bytes text;
    append_records(runs, style_, text);
    return {.bytes = pack_text(std::move(text), compression_), .rows = count_rows(runs)};
  }

  std::optional<Joint> joint(const InputFile& existing) const override {
    if (!is_array_) return Joint{existing.size, ends_its_line(existing, "") ? "" : pack_text("\n", compression_)};
    const std::string end = end_of_plain_file(existing);
    const size_t bracket = end.find_last_not_of(kSpaces);
    const size_t last =
        bracket == 0 || bracket == std::string::npos ? std::string::npos : end.find_last_not_of(kSpaces, bracket - 1);
    if (last == std::string::npos || end[bracket] != ']')
      fail("cannot add to {}: it does not end as a JSON array does.", existing.name);
    return Joint{existing.size - static_cast<int64_t>(end.size() - last - 1), "", end[last] == '}'};
  }

 private:
  std::vector<std::string> names_;
  bool is_array_;
  std::string compression_;
  RecordStyle style_;
  std::vector<size_t> documents_;
};

}  // namespace

std::unique_ptr<Encoder> make_json_encoder(const Columns& columns, const WriteOptions& options,
                                           const FormatChoice& choice) {
  return std::make_unique<JsonEncoder>(columns, options, choice);
}

}  // namespace tablepub
