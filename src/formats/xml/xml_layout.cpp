#include "formats/xml/xml_layout.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/text.h"
#include "formats/xml/xml_parser.h"

namespace tablepub {
namespace {

using Path = std::vector<std::string>;

// What the file's head shows of the elements at each path.
class Outline : public XmlParser {
 public:
  using XmlParser::XmlParser;

  struct Kind {
    int64_t count = 0;
    int64_t last_line = 0;
    bool shares_lines = false;
    bool has_children = false;
    bool has_attributes = false;
    bool is_column = true;  // As in <col name="id">.
    bool has_prefix = false;

    bool could_be_record() const { return has_children || (has_attributes && !is_column); }
  };

  std::map<Path, Kind> kinds;

 private:
  void on_start(std::string_view name, const char** attributes) override {
    if (!path_.empty()) kinds[path_].has_children = true;
    path_.emplace_back(local_name(name));
    Kind& kind = kinds[path_];
    ++kind.count;
    kind.shares_lines |= std::exchange(kind.last_line, line()) == line();
    kind.has_prefix |= name.contains(':');
    kind.is_column &= column_name(name, attributes) != nullptr;
    for (; *attributes != nullptr; attributes += 2) kind.has_attributes |= is_data_attribute(*attributes);
  }

  void on_end() override { path_.pop_back(); }
  void on_text(std::string_view /*text*/) override {}

  Path path_;
};

// The outermost kinds that repeat. Failing those, the one row is the innermost element of a chain of only children.
std::vector<Path> candidates(const Outline& outline) {
  std::vector<Path> found;
  for (const auto& [path, kind] : outline.kinds) {
    if (kind.count < 2 || !kind.could_be_record()) continue;
    if (!found.empty() && path.size() < found[0].size()) found.clear();
    if (found.empty() || path.size() == found[0].size()) found.push_back(path);
  }
  if (!found.empty()) return found;
  for (Path path;;) {
    std::vector<Path> children;
    for (const auto& [other, kind] : outline.kinds) {
      if (other.size() == path.size() + 1 && std::ranges::equal(path, std::span(other).first(path.size())))
        children.push_back(other);
    }
    if (children.size() == 1 && (outline.kinds.at(children[0]).count > 1 && !outline.kinds.at(children[0]).is_column))
      return children;
    if (children.size() != 1 || !outline.kinds.at(children[0]).could_be_record())
      return path.empty() ? found : std::vector<Path>(1, path);
    path = children[0];
  }
}

// Only a file of the form that we write can be added to.
std::optional<WriteOptions> style_of(const Outline& outline, const Path& path) {
  WriteOptions style{.xml_root = path[0], .xml_row = path.back()};
  for (const auto& [other, kind] : outline.kinds) {
    const bool is_cell = other.size() == 3 && other[1] == path.back();
    if (kind.has_prefix || (other.size() > 1 && other != path && !is_cell) ||
        (other.size() > 1 && kind.has_attributes && !kind.is_column))
      return std::nullopt;
    if (is_cell && kind.is_column && other[2] != "col") return std::nullopt;
    if (is_cell) style.xml_columns = kind.is_column;
  }
  return path.size() == 2 ? std::optional(style) : std::nullopt;
}

}  // namespace

XmlLayout find_xml_layout(const InputFile& file, const ReadOptions& options) {
  constexpr size_t kHead = 1 << 20;
  Outline outline(file, options.encoding);
  outline.feed(kHead / 16);
  // A child of the root that repeats settles it at once.
  const auto is_clear = [&] {
    const auto found = candidates(outline);
    return found.size() == 1 && found[0].size() == 2 && outline.kinds.at(found[0]).count > 1;
  };
  for (int i = 0; i < 16 && !outline.at_end() && !is_clear(); ++i) outline.feed(kHead);
  if (outline.kinds.empty()) fail("{} has no element in its first 16 MB.", file.name);
  XmlLayout layout{.path = options.record_path};
  if (!layout.path.empty()) {
    // The path may leave out the outer elements.
    const auto ends_so = [&](const auto& entry) {
      return entry.first.size() >= layout.path.size() &&
             std::ranges::equal(layout.path, std::span(entry.first).last(layout.path.size()));
    };
    const auto found = std::ranges::find_if(outline.kinds, ends_so);
    if (found == outline.kinds.end() && outline.at_end())
      fail("{} has no elements at --record-path {}.", file.name, join(layout.path, "/"));
    if (found != outline.kinds.end()) layout.path = found->first;
  } else if (const auto found = candidates(outline); found.size() > 1) {
    fail("{} repeats both <{}> and <{}>. Say which are the rows, as with --record-path {}.", file.name, found[0].back(),
         found[1].back(), join(found[0], "/"));
  } else if (!found.empty()) {
    layout.path = found[0];
  }
  if (!outline.kinds.contains(layout.path)) return layout;
  layout.counts_lines = !outline.kinds[layout.path].shares_lines;
  if (outline.stream().encoding() == "UTF-8") layout.style = style_of(outline, layout.path);
  return layout;
}

}  // namespace tablepub
