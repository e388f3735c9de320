#include "formats/xlsx/workbook.h"

#include <algorithm>
#include <filesystem>

#include "core/names.h"
#include "core/text.h"
#include "formats/limits.h"
#include "formats/xlsx/xml_part.h"
#include "formats/zip/zip_archive.h"

namespace tablepub::xlsx {
namespace {

namespace fs = std::filesystem;

// A part that is read whole.
class Document {
 public:
  explicit Document(const InputFile& file) {
    if (std::cmp_greater(file.size, kMaxRowBytes / 2)) fail("{} is larger than the limit of 50 MB.", file.name);
    TextStream stream(file, "");
    while (const size_t got = stream.read(text_.room(64 << 10), 64 << 10)) text_.resize(text_.size() + got);
    parse_xml(document_, text_, file.name);
  }

  pugi::xml_node root() const { return document_.document_element(); }

 private:
  Bytes text_;
  pugi::xml_document document_;
};

class Package {
 public:
  struct Link {
    std::string id;
    std::string kind;
    std::string path;
  };

  explicit Package(const InputFile& file) : name_(file.name) {
    for (ZipMember& member : list_zip(file)) parts_.emplace(ascii_lower(member.path), std::move(member.file));
  }

  bool has(const std::string& path) const { return parts_.contains(path); }

  const InputFile& part(const std::string& path) const {
    if (!has(path)) fail("{} is damaged: its part {} is missing.", name_, printable(path));
    return parts_.at(path);
  }

  std::vector<Link> links_of(const fs::path& path) const {
    const std::string list = path.parent_path() / "_rels" / (path.filename().string() + ".rels");
    std::vector<Link> links;
    if (!has(list)) return links;
    const Document document(part(list));
    for (const pugi::xml_node link : document.root().children()) {
      const std::string_view type = link.attribute("Type").value();
      const fs::path target =
          path.parent_path() / replace_all(percent_decoded(link.attribute("Target").value()), "\\", "/");
      links.push_back({link.attribute("Id").value(), std::string(type.substr(type.rfind('/') + 1)),
                       ascii_lower(target.lexically_normal().relative_path().native())});
    }
    return links;
  }

 private:
  std::string name_;
  std::map<std::string, InputFile> parts_;
};

std::vector<NumberFormat> read_formats(const InputFile& part) {
  constexpr size_t kLongestCode = 255;
  const Document document(part);
  std::map<unsigned, NumberFormat> own;
  for (const pugi::xml_node format : child(document.root(), "numFmts").children()) {
    const std::string_view code = format.attribute("formatCode").value();
    if (has_name(format, "numFmt"))
      own[format.attribute("numFmtId").as_uint()] = NumberFormat(code.substr(0, kLongestCode));
  }
  std::vector<NumberFormat> formats;
  for (const pugi::xml_node style : child(document.root(), "cellXfs").children()) {
    const unsigned id = style.attribute("numFmtId").as_uint();
    if (has_name(style, "xf")) formats.push_back(own.contains(id) ? own[id] : NumberFormat::built_in(id));
  }
  return formats;
}

}  // namespace

Workbook::Workbook(const InputFile& file) {
  const Package package(file);
  const auto top = package.links_of("");
  const auto main = std::ranges::find(top, "officeDocument", &Package::Link::kind);
  if (package.has("meta-inf/manifest.xml") || (main != top.end() && main->path.ends_with(".bin")))
    fail("{} is an OpenDocument or binary workbook. Save it as .xlsx.", file.name);
  if (main == top.end())
    fail("{} is a zip archive, but no workbook. To read the files in it, end its name in .zip.", file.name);
  const Document document(package.part(main->path));
  if (!has_name(document.root(), "workbook")) fail("{} is an Office document, but no workbook.", file.name);

  std::map<std::string, std::string> sheet_paths;
  for (const Package::Link& link : package.links_of(main->path)) {
    if (link.kind == "worksheet") sheet_paths[link.id] = link.path;
    if (link.kind == "sharedStrings" && package.has(link.path)) strings = package.part(link.path);
    if (link.kind == "styles") formats = read_formats(package.part(link.path));
  }
  for (const pugi::xml_node sheet : child(document.root(), "sheets").children()) {
    const auto path =
        sheet_paths.extract(sheet.find_attribute([](pugi::xml_attribute own) { return has_name(own, "id"); }).value());
    const std::string_view state = sheet.attribute("state").as_string("visible");
    if (path) sheets.push_back({sheet.attribute("name").value(), package.part(path.mapped()), state != "visible"});
  }
  if (sheets.empty()) fail("{} has no sheet with cells.", file.name);
  for (const pugi::xml_node name : child(document.root(), "definedNames").children()) {
    if (!name.attribute("localSheetId")) names[folded(name.attribute("name").value())] = name.value();
  }
  from_1904 = child(document.root(), "workbookPr").attribute("date1904").as_bool();
  uncalculated = child(document.root(), "calcPr").attribute("fullCalcOnLoad").as_bool();
}

std::optional<Range> Range::parse(std::string_view text) {
  std::string plain = replace_all(text, "$", "");
  std::ranges::transform(plain, plain.begin(), [](char c) { return is_letter(c) ? static_cast<char>(c & ~32) : c; });
  const std::vector<std::string> corners = split(plain, ':');
  Range range;
  const auto take = [](std::string_view corner, uint32_t& column, int64_t& row) {
    if (corner.empty()) return false;
    if (!is_digit(corner[0])) column = take_column(corner).value_or(kMaxSheetColumns);
    if (!corner.empty()) row = to_number<int64_t>(corner).value_or(0);
    return column < kMaxSheetColumns && row > 0;
  };
  const bool valid = corners.size() == 1
                         ? take(plain, range.first_column, range.first_row) && is_digit(plain.back())
                         : corners.size() == 2 && take(corners[0], range.first_column, range.first_row) &&
                               take(corners[1], range.last_column, range.last_row);
  return valid && range.first_row <= range.last_row && range.first_column <= range.last_column ? std::optional(range)
                                                                                               : std::nullopt;
}

std::string column_letters(uint32_t column) {
  return (column >= 26 ? column_letters(column / 26 - 1) : "") + static_cast<char>('A' + column % 26);
}

}  // namespace tablepub::xlsx
