#include "formats/xlsx/xlsx_encoder.h"

#include <arrow/type_traits.h>
#include <simdutf.h>

#include <algorithm>
#include <atomic>

#include "core/text.h"
#include "formats/codecs.h"
#include "formats/xlsx/cell_writer.h"
#include "formats/xlsx/workbook.h"
#include "formats/zip/zip_layout.h"

namespace tablepub {
namespace {

constexpr size_t kLongestText = 32'767;
constexpr std::string_view kDeclaration = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
constexpr std::string_view kSchemas = "http://schemas.openxmlformats.org/";
constexpr std::string_view kEnding = "</sheetData></worksheet>";
// The archive's comment says where the rows end, so that a later job can add more.
constexpr std::string_view kCommentStart = "tablepub:";

struct Index {
  ZipPart part;
  int64_t rows = 0;
  bool has_head = false;
};

std::string root(std::string_view name, std::string_view space, std::string_view content) {
  return fmt::format(R"({0}<{1} xmlns="{2}{3}">{4}</{1}>)", kDeclaration, name, kSchemas, space, content);
}

std::string link(int number, std::string_view kind, std::string_view target) {
  return fmt::format(R"(<Relationship Id="rId{}" Type="{}officeDocument/2006/relationships/{}" Target="{}"/>)", number,
                     kSchemas, kind, target);
}

ZipLayout workbook_around(const std::string& sheet) {
  constexpr std::string_view kMain = "spreadsheetml/2006/main";
  constexpr std::string_view kLinks = "package/2006/relationships";
  std::string types =
      R"(<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>)"
      R"(<Default Extension="xml" ContentType="application/xml"/>)";
  for (const auto& [path, kind] :
       {std::pair("workbook", "sheet.main"), {"worksheets/sheet1", "worksheet"}, {"styles", "styles"}}) {
    types += fmt::format(
        R"(<Override PartName="/xl/{}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"/>)",
        path, kind);
  }
  const std::string name = replace_all(replace_all(replace_all(sheet, "&", "&amp;"), "<", "&lt;"), "\"", "&quot;");
  ZipLayout zip;
  zip.add_small("[Content_Types].xml", root("Types", "package/2006/content-types", types));
  zip.add_small("_rels/.rels", root("Relationships", kLinks, link(1, "officeDocument", "xl/workbook.xml")));
  zip.add_small(
      "xl/workbook.xml",
      root("workbook", kMain,
           fmt::format(
               R"(<bookViews><workbookView/></bookViews><sheets>)"
               R"(<sheet xmlns:r="{}officeDocument/2006/relationships" name="{}" sheetId="1" r:id="rId1"/></sheets>)",
               kSchemas, name)));
  zip.add_small(
      "xl/_rels/workbook.xml.rels",
      root("Relationships", kLinks, link(1, "worksheet", "worksheets/sheet1.xml") + link(2, "styles", "styles.xml")));
  zip.add_small("xl/styles.xml", root("styleSheet", kMain, xlsx::styles_xml()));
  zip.start_last("xl/worksheets/sheet1.xml");
  return zip;
}

// Excel shows #### for a number or date that is wider than its column.
size_t width_of(const Column& column) {
  const auto id = column.type->id();
  const size_t usual = id == arrow::Type::TIMESTAMP                           ? 27
                       : id == arrow::Type::DATE32 || id == arrow::Type::BOOL ? 11
                                                                              : 17;
  return std::clamp<size_t>(count_characters(column.name) + 2, usual, 50);
}

size_t utf16_units(std::string_view text) { return simdutf::utf16_length_from_utf8(text.data(), text.size()); }

class XlsxEncoder : public Encoder {
 public:
  XlsxEncoder(const Columns& columns, const std::string& sheet)
      : names_(names_of(columns)), zip_(workbook_around(sheet)), fell_back_(columns.size()) {
    if (columns.size() > xlsx::kMaxSheetColumns)
      fail("a sheet holds 16,384 columns, and the table has {}. Use --select, or another format.", columns.size());
    Bytes text;
    text.append(
        fmt::format(R"({}<worksheet xmlns="{}spreadsheetml/2006/main"><sheetViews><sheetView workbookViewId="0">)"
                    R"(<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>)"
                    R"(</sheetView></sheetViews><cols>)",
                    kDeclaration, kSchemas));
    for (size_t i = 0; i < columns.size(); ++i)
      text.append(
          fmt::format(R"(<col min="{0}" max="{0}" width="{1}" customWidth="1"/>)", i + 1, width_of(columns[i])));
    text.append("</cols><sheetData><row>");
    for (const std::string& name : names_) {
      if (utf16_units(name) > kLongestText) fail("the column name {} is longer than a cell can be.", in_quotes(name));
      xlsx::append_header_cell(name, text);
    }
    text.append("</row>");
    Bytes packed;
    head_part_ = pack(text, packed);
    head_ = zip_.head() + std::string(packed.view());
  }

  int64_t piece_bytes() const override { return 0; }
  int64_t max_rows() const override { return xlsx::kMaxSheetRows - 1; }
  std::string head() const override { return head_; }

  void check_values(Batch& batch, std::span<const size_t> columns) const override {
    ColumnFormatter formatter;
    for (size_t i = 0; i < names_.size(); ++i) {
      const arrow::ArrayData& data = *batch.rows.columns[columns[i]];
      if (arrow::is_primitive(data.type->id())) continue;
      for (int64_t row = 0; const Cell& cell : formatter.format(data, 0, batch.rows.count)) {
        if (cell.size > kLongestText && utf16_units(cell.text()) > kLongestText)
          batch.reject(row, names_[i], std::string(cell.text()),
                       "a cell of Excel holds 32,767 characters. Use another format.");
        ++row;
      }
    }
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> columns;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (fell_back_[i]) columns.push_back(printable(names_[i]));
    }
    if (columns.empty()) return {};
    return {fmt::format("values that Excel would round or cannot hold as numbers or dates are written as text in {}.",
                        list_some(columns))};
  }

  Piece encode(std::span<const Rows> runs) const override {
    constexpr size_t kPartBytes = 512 << 10;
    const auto tile = std::clamp<int64_t>(4096 / std::ssize(names_), 8, 256);
    std::vector<xlsx::CellWriter> writers(names_.size());
    Index index{.rows = count_rows(runs)};
    Bytes text;
    Bytes packed;
    for (const Rows& run : runs) {
      for (int64_t first = 0; first < run.count; first += tile) {
        const int64_t count = std::min(tile, run.count - first);
        for (size_t i = 0; i < writers.size(); ++i) writers[i].take(*run.columns[i], first, count);
        for (int64_t row = 0; row < count; ++row) {
          text.append("<row>");
          for (xlsx::CellWriter& writer : writers) writer.append(row, text);
          text.append("</row>");
        }
        if (text.size() >= kPartBytes) index.part.add(pack(text, packed));
      }
    }
    index.part.add(pack(text, packed));
    for (size_t i = 0; i < writers.size(); ++i) {
      if (writers[i].fell_back()) fell_back_[i] = true;
    }
    return {.bytes = packed.release(), .rows = index.rows, .index = index};
  }

  std::string tail(std::span<const std::any> indexes) const override {
    Index all{.part = head_part_};
    for (const std::any& any : indexes) {
      const auto& index = std::any_cast<const Index&>(any);
      if (index.has_head) all.part = {};
      all.part.add(index.part);
      all.rows += index.rows;
    }
    if (all.part.size > ZipLayout::kMaxBytes)
      fail("the sheet would be larger than the limit of 4 GB unpacked. Write a folder, with --max-rows-per-file.");
    return zip_.tail(
        all.part, kEnding,
        fmt::format("{}{},{},{},{}", kCommentStart, all.rows, all.part.crc, all.part.size, all.part.packed));
  }

  std::optional<Joint> joint(const InputFile& existing) const override {
    const auto file = existing.open();
    const auto read = [&](int64_t at, int64_t size) {
      return unwrap(file->ReadAt(at, size), existing.name)->ToString();
    };
    const std::string end = read(std::max<int64_t>(0, existing.size - 4096), 4096);
    std::vector<uint64_t> numbers;
    if (const size_t comment = end.rfind(kCommentStart); comment != std::string::npos) {
      for (const std::string& number : split(end.substr(comment + kCommentStart.size()), ','))
        numbers.push_back(to_number<uint32_t>(number).value_or(0));
    }
    numbers.resize(4);
    const Index index{
        {static_cast<uint32_t>(numbers[1]), numbers[2], numbers[3]}, static_cast<int64_t>(numbers[0]), true};
    const auto kept = static_cast<int64_t>(zip_.head().size() + index.part.packed);
    const std::string ending = tail(std::array{std::any(index)});
    if (kept + std::ssize(ending) != existing.size || !end.ends_with(ending) ||
        read(0, std::ssize(zip_.head())) != zip_.head()) {
      fail(
          "cannot add to {}: another program saved it, and rewriting it would lose its formats, formulas and other "
          "sheets. Use a folder, or --mode replace.",
          existing.name);
    }
    return Joint{.kept = kept, .rows = index.rows, .index = index};
  }

 private:
  // Empties `text`.
  static ZipPart pack(Bytes& text, Bytes& out) {
    const size_t before = out.size();
    if (text.size() > 0) deflate(text.view(), Deflated::kPart, out);
    const ZipPart part{crc_of(text.view()), text.size(), out.size() - before};
    text.clear();
    return part;
  }

  std::vector<std::string> names_;
  ZipLayout zip_;
  ZipPart head_part_;
  std::string head_;
  mutable std::vector<std::atomic<bool>> fell_back_;
};

}  // namespace

std::unique_ptr<Encoder> make_xlsx_encoder(const Columns& columns, const WriteOptions& options,
                                           const FormatChoice& /*choice*/) {
  const std::string sheet = options.sheet.empty() ? "Sheet1" : options.sheet;
  const auto is_forbidden = [](uint8_t c) {
    return c < ' ' || std::string_view("[]:*?/\\").contains(static_cast<char>(c));
  };
  if (utf16_units(sheet) > 31 || std::ranges::any_of(sheet, is_forbidden) || sheet.starts_with('\'') ||
      sheet.ends_with('\''))
    wrong_usage("--out-sheet takes up to 31 characters, none of []:*?/\\, and no apostrophe at either end.");
  return std::make_unique<XlsxEncoder>(columns, sheet);
}

}  // namespace tablepub
