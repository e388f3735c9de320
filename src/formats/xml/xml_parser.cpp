#include "formats/xml/xml_parser.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "formats/records/records.h"

namespace tablepub {
namespace {

// A byte-order mark still comes first. Without one, UTF-16 in a declaration that can be read as bytes is untrue.
std::string declared_encoding(const InputFile& file) {
  std::string head(200, '\0');
  head.resize(TextStream(file, "").read(head.data(), head.size()));
  head = head.substr(0, head.find('>'));
  const size_t quote = head.find_first_of("\"'", head.find("encoding"));
  if (!head.contains("<?xml") || quote == std::string::npos) return "";
  const std::string name = head.substr(quote + 1, head.find(head[quote], quote + 1) - quote - 1);
  return ascii_lower(name).starts_with("utf") ? "" : name;
}

}  // namespace

void XmlParser::guarded(void* self, const auto& action) {
  auto& parser = *static_cast<XmlParser*>(self);
  parser.bytes_in_token_ = 0;
  try {
    if (!parser.error_) action(parser);
  } catch (...) {
    parser.error_ = std::current_exception();
    XML_StopParser(parser.parser_.get(), XML_FALSE);
  }
}

XmlParser::XmlParser(const InputFile& file, const std::string& encoding)
    : name_(file.name),
      stream_(file, encoding.empty() ? declared_encoding(file) : encoding),
      parser_(XML_ParserCreate("UTF-8"), XML_ParserFree) {
  XML_Parser parser = parser_.get();
  XML_SetUserData(parser, this);
  XML_SetStartElementHandler(parser, [](void* self, const char* name, const char** attributes) {
    guarded(self, [&](XmlParser& own) {
      if (++own.depth_ > kMaxNesting) own.refuse("elements are nested deeper than the limit of 64.");
      own.on_start(name, attributes);
    });
  });
  XML_SetEndElementHandler(parser, [](void* self, const char* /*name*/) {
    guarded(self, [](XmlParser& own) {
      --own.depth_;
      own.on_end();
    });
  });
  XML_SetCharacterDataHandler(parser, [](void* self, const char* text, int size) {
    guarded(self, [&](XmlParser& own) { own.on_text({text, static_cast<size_t>(size)}); });
  });
  // By default expat would leave these out in silence.
  XML_SetExternalEntityRefHandler(
      parser, [](XML_Parser, const char*, const char*, const char*, const char*) -> int { return XML_STATUS_ERROR; });
  XML_SetSkippedEntityHandler(parser, [](void* self, const char* /*name*/, int is_parameter) {
    if (is_parameter == 0)
      guarded(self, [](XmlParser& own) { own.refuse("an entity is defined outside the file, which is never read."); });
  });
}

void XmlParser::refuse(const std::string& why) const { throw Error({.file = name_, .line = line()}, why); }

size_t XmlParser::feed(size_t bytes) {
  if (at_end_) return 0;
  block_.resize(bytes);
  std::string_view text(block_.data(), stream_.read(block_.data(), bytes));
  const size_t size = text.size();
  at_end_ = size < bytes;
  if (!std::exchange(started_, true)) {
    // XML forbids space before its declaration, but people paste it there.
    const size_t start = std::min(size, text.find_first_not_of(" \t\r\n"));
    if (start == size && at_end_) fail("{} is empty.", name_);
    skipped_lines_ = std::ranges::count(text.substr(0, start), '\n');
    text.remove_prefix(start);
  }
  bytes_in_token_ += size;
  if (bytes_in_token_ > kMaxRowBytes) refuse("a tag or comment is longer than the limit of 100 MB.");
  if (XML_Parse(parser_.get(), text.data(), static_cast<int>(text.size()), at_end_ ? XML_TRUE : XML_FALSE) ==
      XML_STATUS_OK)
    return size;
  if (error_) std::rethrow_exception(error_);
  switch (const XML_Error code = XML_GetErrorCode(parser_.get())) {
    case XML_ERROR_EXTERNAL_ENTITY_HANDLING: refuse("an entity is defined outside the file, which is never read.");
    case XML_ERROR_NO_ELEMENTS:
    case XML_ERROR_UNCLOSED_TOKEN: refuse("the file ends before its last tag. It may be cut off.");
    case XML_ERROR_INVALID_TOKEN:
      refuse("this is not well-formed XML. Look for a bare & or <, or name the file's encoding with --encoding.");
    default: refuse(fmt::format("this is not well-formed XML: {}.", XML_ErrorString(code)));
  }
}

}  // namespace tablepub
