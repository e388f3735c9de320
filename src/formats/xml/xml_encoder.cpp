#include "formats/xml/xml_encoder.h"

#include <arrow/type_traits.h>

#include <algorithm>

#include "core/text.h"
#include "formats/records/record_writer.h"
#include "formats/text/column_formatter.h"
#include "formats/text/text_packer.h"

namespace tablepub {
namespace {

// Only ASCII, since parsers disagree about the rest.
bool is_element_name(std::string_view name) {
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.'; };
  return !name.empty() && (is_letter(name[0]) || name[0] == '_') && std::ranges::all_of(name, fits);
}

bool is_writable(std::string_view text) {
  const auto forbidden = [](uint8_t c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
  return std::ranges::none_of(text, forbidden) && !text.contains("\xEF\xBF\xBE") && !text.contains("\xEF\xBF\xBF");
}

class XmlEncoder : public Encoder {
 public:
  XmlEncoder(const Columns& columns, const WriteOptions& options, const FormatChoice& choice)
      : names_(names_of(columns)),
        root_(options.xml_root.empty() ? "table" : options.xml_root),
        compression_(choice.compression) {
    const std::string row = options.xml_row.empty() ? "row" : options.xml_row;
    if (!is_element_name(root_) || !is_element_name(row))
      wrong_usage("--xml-root and --xml-row take names of letters, digits, dots, hyphens and underscores.");
    style_ = {.start = '<' + row + '>', .end = "</" + row + ">\n"};
    // A parser would turn a bare CR into LF, and in a name also tabs and line ends into spaces.
    for (const auto& [c, escape] : {std::pair('&', "&amp;"), {'<', "&lt;"}, {'>', "&gt;"}, {'\r', "&#13;"}})
      style_.escapes[c] = escape;
    RecordStyle in_attribute = style_;
    for (const char c : {'"', '\t', '\n'}) in_attribute.escapes[c] = fmt::format("&#{};", int{c});
    const bool as_columns = options.xml_columns.value_or(options.xml_row.empty());
    for (const std::string& name : names_) {
      if (as_columns ? !is_writable(name) : !is_element_name(name))
        fail("the column name {} cannot be written as XML here. Change it with --rename or --names snake.",
             in_quotes(name));
      style_.fields.push_back(
          {.before = as_columns ? fmt::format("<col name=\"{}\">", escaped(name, in_attribute)) : '<' + name + '>',
           .after = as_columns ? "</col>" : "</" + name + '>'});
      RecordStyle::Field& field = style_.fields.back();
      field.null = field.before.substr(0, field.before.size() - 1) + " xsi:nil=\"true\"/>";
    }
  }

  int64_t piece_bytes() const override { return 0; }

  void check_values(Batch& batch, std::span<const size_t> columns) const override {
    ColumnFormatter formatter;
    for (size_t i = 0; i < names_.size(); ++i) {
      const arrow::ArrayData& data = *batch.rows.columns[columns[i]];
      if (arrow::is_primitive(data.type->id())) continue;
      const auto cells = formatter.format(data, 0, batch.rows.count);
      if (is_writable(formatter.all_text())) continue;
      for (int64_t row = 0; row < batch.rows.count; ++row) {
        if (!is_writable(cells[row].text()))
          batch.reject(row, names_[i], std::string(cells[row].text()),
                       "XML cannot hold one of its characters. Use another format.");
      }
    }
  }

  std::string head() const override {
    return pack_text(fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{} {}>\n", root_, kNamespace),
                     compression_);
  }

  std::string tail(std::span<const std::any> /*indexes*/) const override {
    return pack_text("</" + root_ + ">\n", compression_);
  }

  Piece encode(std::span<const Rows> runs) const override {
    Bytes text;
    append_records(runs, style_, text);
    return {.bytes = pack_text(std::move(text), compression_), .rows = count_rows(runs)};
  }

  std::optional<Joint> joint(const InputFile& existing) const override {
    const std::string end = end_of_plain_file(existing);
    const size_t tag = end.rfind("</" + root_ + '>');
    const bool declares = unwrap(existing.open()->Read(4096), existing.name)->ToString().contains(kNamespace);
    if (!declares || tag == std::string::npos ||
        end.find_first_not_of(" \t\r\n", tag + root_.size() + 3) != std::string::npos)
      fail("cannot add to {}: it does not start and end as tablepub's XML does. Use a folder, or --mode replace.",
           existing.name);
    return Joint{existing.size - static_cast<int64_t>(end.size() - tag)};
  }

 private:
  static constexpr std::string_view kNamespace = "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\"";

  std::vector<std::string> names_;
  std::string root_;
  std::string compression_;
  RecordStyle style_;
};

}  // namespace

std::unique_ptr<Encoder> make_xml_encoder(const Columns& columns, const WriteOptions& options,
                                          const FormatChoice& choice) {
  return std::make_unique<XmlEncoder>(columns, options, choice);
}

}  // namespace tablepub
