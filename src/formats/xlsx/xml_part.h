#pragma once

#include <cstring>
#include <pugixml.hpp>
#include <string>

#include "formats/text/text_stream.h"

// The XML files inside a workbook. They are parsed in place, the large ones a run of elements at a time.
namespace tablepub::xlsx {

// The document points into `text`. It may have several roots. No entity is ever fetched or expanded.
void parse_xml(pugi::xml_document& document, Bytes& text, const std::string& file);

// Whatever prefix its namespace has.
inline bool has_name(const auto& node, std::string_view wanted) {
  const std::string_view name = node.name();
  return name.ends_with(wanted) && (name.size() == wanted.size() || name[name.size() - wanted.size() - 1] == ':');
}
pugi::xml_node child(pugi::xml_node parent, std::string_view name);

// An element's text. It lies in the document or, if it has several parts, in `joined`.
std::string_view text_of(pugi::xml_node element, std::string& joined);
// The same for an <si> or <is>: all its runs, without phonetic hints.
std::string_view rich_text_of(pugi::xml_node element, std::string& joined);
// Turns each _xHHHH_ into its character.
std::string_view unescaped(std::string_view text, std::string& joined);

// Cuts the children of one element into runs that can be parsed by themselves.
class ElementChunker {
 public:
  ElementChunker(const InputFile& file, std::string_view parent, std::string_view element);

  // Empty at the end.
  Bytes next(size_t bytes);
  bool ended() const { return ended_; }
  // The last start tag of a child in `text`, or npos.
  size_t last_start(std::string_view text) const;
  int64_t position() const { return stream_.file_position(); }

 private:
  bool read_more(size_t bytes);

  std::string name_;
  TextStream stream_;
  Bytes text_;
  std::string start_;
  std::string end_;
  bool ended_ = false;
};

}  // namespace tablepub::xlsx
