#pragma once

#include <pugixml.hpp>
#include <string>

namespace tablepub {

// An answer of S3 or Azure. Anything else has an empty root.
class XmlAnswer {
 public:
  explicit XmlAnswer(const std::string& body) {
    is_whole_ = document_.load_buffer(body.data(), body.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  }

  pugi::xml_node root() const { return is_whole_ ? document_.document_element() : pugi::xml_node(); }
  bool is(std::string_view name) const { return root().name() == name; }
  std::string text(const char* child) const { return root().child_value(child); }

 private:
  pugi::xml_document document_;
  bool is_whole_ = false;
};

}  // namespace tablepub
