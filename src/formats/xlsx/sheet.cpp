#include "formats/xlsx/sheet.h"

#include <algorithm>

#include "core/text.h"
#include "formats/text/encoding.h"

namespace tablepub::xlsx {
namespace {

constexpr const char* kNoResult =
    "its formula has no saved result. Open the workbook in Excel or LibreOffice, and save it again.";

// Turns the XML of some rows into their values.
class Cutter {
 public:
  Cutter(const Workbook& workbook, const InputFile& part, const Range& range, const ReadOptions& options)
      : workbook_(workbook), part_(part), range_(range), options_(options) {}

  SheetRows cut(Bytes xml, int64_t row_before, SharedStrings& strings, bool is_last) && {
    out_.values.reserve(xml.size() / 32);
    out_.records->text = std::move(xml);
    pugi::xml_document document;
    parse_xml(document, out_.records->text, part_.name);
    row_ = row_before;
    for (pugi::xml_node row = document.first_child(); !row.empty(); row = row.next_sibling()) {
      if (has_name(row, "row")) add_row(row);
    }
    const std::scoped_lock lock(strings.mutex);
    for (const auto& [value, index] : shared_) {
      const auto text = strings.at(index);
      if (!text) fail("{} is damaged: a cell refers to a text that is not there.", part_.name);
      set_text(out_.values[value], out_.records->keep(*text));
    }
    if (is_last) strings.finish();
    return std::move(out_);
  }

 private:
  [[noreturn]] void damaged(std::string_view why) const { fail("{} is damaged in row {}: {}.", part_.name, row_, why); }

  void add_row(pugi::xml_node row) {
    const pugi::xml_attribute said = row.attribute("r");
    const int64_t before = std::exchange(row_, said.empty() ? row_ + 1 : to_number<uint32_t>(said.value()).value_or(0));
    if (row_ <= before) damaged("its rows are out of order");
    if (row_ < range_.first_row || row_ > range_.last_row) return;
    const size_t first = out_.values.size();
    next_column_ = 0;
    for (pugi::xml_node cell = row.first_child(); !cell.empty(); cell = cell.next_sibling()) {
      if (has_name(cell, "c")) add_cell(cell);
    }
    out_.rows.push_back({row_, first, out_.values.size()});
  }

  void add_cell(pugi::xml_node cell) {
    uint32_t column = next_column_;
    std::string_view type = "n";
    size_t style = 0;
    for (pugi::xml_attribute attribute = cell.first_attribute(); !attribute.empty();
         attribute = attribute.next_attribute()) {
      const char* name = attribute.name();
      if (name[1] != '\0') continue;
      std::string_view value = attribute.value();
      if (name[0] == 'r') column = take_column(value).value_or(kMaxSheetColumns);
      if (name[0] == 't') type = value;
      if (name[0] == 's') style = to_number<size_t>(value).value_or(0);
    }
    if (column < next_column_ || column >= kMaxSheetColumns) damaged("its cells are out of order");
    next_column_ = column + 1;
    if (column < range_.first_column || column > range_.last_column) return;

    pugi::xml_node stored;
    bool has_formula = false;
    for (pugi::xml_node part = cell.first_child(); !part.empty(); part = part.next_sibling()) {
      if (has_name(part, "v")) {
        stored = part;
      } else if (has_name(part, "is")) {
        return set_text(add(column), kept(rich_text_of(part, joined_)));
      } else {
        has_formula |= has_name(part, "f");
      }
    }
    const std::string_view text = text_of(stored, joined_);
    // Libraries that cannot calculate leave nothing there, or a zero.
    if (has_formula &&
        (!stored || (text.empty() && type != "str") || (text == "0" && type == "n" && workbook_.uncalculated))) {
      add(column).fault = kNoResult;
    } else if (!text.empty()) {
      add_stored(add(column), type, text, style);
    }
  }

  void add_stored(SheetRows::Value& value, std::string_view type, std::string_view text, size_t style) {
    if (type == "n") {
      static const NumberFormat kGeneral;
      const NumberFormat& format = style < workbook_.formats.size() ? workbook_.formats[style] : kGeneral;
      const auto cell = format.read(text, workbook_.from_1904, spelled_);
      if (!cell) value.fault = "its cell should hold a number, and holds something else.";
      value.cell = cell.value_or(Cell{text.data(), static_cast<uint32_t>(text.size())});
      // --decimal is for text, but a column has one mark.
      if (options_.decimal == ',' && !value.cell.text().contains(':') && value.cell.quoting == Quoting::kBare) {
        spelled_ = replace_all(value.cell.text(), ".", ",");
        value.cell.data = spelled_.data();
      }
      value.cell.data = kept(value.cell.text()).data();
    } else if (type == "s") {
      shared_.emplace_back(out_.values.size() - 1, to_number<uint64_t>(text).value_or(UINT64_MAX));
    } else if (type == "b") {
      const std::string_view word = out_.records->keep(text == "0" || text == "false" ? "false" : "true");
      value.cell = {word.data(), static_cast<uint32_t>(word.size())};
    } else {
      set_text(value, kept(unescaped(text, joined_)));
      if (type == "d") value.cell.quoting = Quoting::kBare;
    }
  }

  SheetRows::Value& add(uint32_t column) { return out_.values.emplace_back(Cell{out_.records->text.data()}, column); }

  std::string_view kept(std::string_view text) {
    const std::string_view xml = out_.records->text.view();
    return std::less_equal()(xml.begin(), text.begin()) && std::less_equal()(text.end(), xml.end())
               ? text
               : out_.records->keep(text);
  }

  // Text never becomes a number, but people do type N/A among numbers.
  static void set_text(SheetRows::Value& value, std::string_view text) {
    if (valid_utf8_prefix(text) < text.size()) value.fault = "its text is not valid Unicode.";
    const bool may_be_null = text.size() <= 4 && (text.empty() || is_usual_null_word(text));
    value.cell = {text.data(), value.fault != nullptr ? 0 : static_cast<uint32_t>(text.size()),
                  may_be_null ? Quoting::kQuoted : Quoting::kLiteral};
  }

  const Workbook& workbook_;
  const InputFile& part_;
  Range range_;
  const ReadOptions& options_;
  SheetRows out_;
  std::vector<std::pair<size_t, uint64_t>> shared_;  // Values that wait for a shared text.
  int64_t row_ = 0;
  uint32_t next_column_ = 0;
  std::string joined_;
  std::string spelled_;
};

}  // namespace

Sheet::Sheet(const Workbook& workbook, const InputFile& part, const Range& range, const ReadOptions& options,
             const Context& context)
    : workbook_(workbook),
      part_(part),
      range_(range),
      options_(options),
      strings_(std::make_shared<SharedStrings>(workbook.strings, context)),
      chunker_(part, "sheetData", "row") {}

// Rows need not say their numbers, and the next worker must know where to count from.
int64_t Sheet::last_row_in(std::string_view xml) const {
  int64_t unnumbered = 0;
  for (size_t at = chunker_.last_start(xml); at != std::string_view::npos; at = chunker_.last_start(xml)) {
    const std::string_view tag = xml.substr(at, xml.find('>', at) - at);
    for (size_t name = tag.find("r="); name != std::string_view::npos; name = tag.find("r=", name + 1)) {
      uint32_t number = 0;
      const std::string_view value = tag.substr(std::min(tag.size(), name + 3));
      if (static_cast<uint8_t>(tag[name - 1]) <= ' ' &&
          std::from_chars(value.begin(), value.end(), number).ec == std::errc())
        return number + unnumbered;
    }
    ++unnumbered;
    xml = xml.substr(0, at);
  }
  return last_row_ + unnumbered;
}

std::move_only_function<SheetRows()> Sheet::next(size_t bytes) {
  if (ended()) return nullptr;
  const int64_t position = chunker_.position();
  Bytes xml = chunker_.next(bytes);
  const int64_t before = std::exchange(last_row_, last_row_in(xml.view()));
  return [cutter = Cutter(workbook_, part_, range_, options_), xml = std::move(xml), before, strings = strings_,
          is_last = chunker_.ended(), size = chunker_.position() - position]() mutable {
    SheetRows rows = std::move(cutter).cut(std::move(xml), before, *strings, is_last);
    rows.records->batch.source_bytes = size;
    return rows;
  };
}

}  // namespace tablepub::xlsx
