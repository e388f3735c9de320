#pragma once

#include <expat.h>

#include <exception>
#include <memory>
#include <string>

#include "formats/text/text_stream.h"

namespace tablepub {

// Tells a subclass of a file's elements and text. It never reads anything that the file points to.
class XmlParser {
 public:
  XmlParser(const InputFile& file, const std::string& encoding);
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;
  virtual ~XmlParser() = default;

  // Parses some more. Returns the number of bytes, which is 0 at the end.
  size_t feed(size_t bytes);
  bool at_end() const { return at_end_; }
  const TextStream& stream() const { return stream_; }

 protected:
  // Names have their prefixes. `attributes` has names and values in turn, and ends in null.
  virtual void on_start(std::string_view name, const char** attributes) = 0;
  virtual void on_end() = 0;
  virtual void on_text(std::string_view text) = 0;

  int64_t line() const { return skipped_lines_ + static_cast<int64_t>(XML_GetCurrentLineNumber(parser_.get())); }
  [[noreturn]] void refuse(const std::string& why) const;

 private:
  // Exceptions must not pass through expat.
  static void guarded(void* self, const auto& action);

  std::string name_;
  TextStream stream_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_;
  std::exception_ptr error_;
  std::string block_;
  bool started_ = false;
  bool at_end_ = false;
  int64_t skipped_lines_ = 0;
  int depth_ = 0;
  size_t bytes_in_token_ = 0;
};

inline std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }
// Namespace declarations and schema hints are no data.
inline bool is_data_attribute(std::string_view name) { return !name.starts_with("xmlns") && !name.starts_with("xsi:"); }
// Of <col name="id">, as databases' own exports have it; else null.
inline const char* column_name(std::string_view element, const char** attributes) {
  const std::string_view name = local_name(element);
  if (name != "col" && name != "column" && name != "field") return nullptr;
  const char* found = nullptr;
  for (; *attributes != nullptr; attributes += 2) {
    if (std::string_view(*attributes) == "name") {
      found = attributes[1];
    } else if (is_data_attribute(*attributes)) {
      return nullptr;
    }
  }
  return found;
}
inline bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n") == std::string_view::npos; }

}  // namespace tablepub
