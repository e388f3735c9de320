#include "formats/xml/xml_reader.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/text.h"
#include "formats/records/record_reader.h"
#include "formats/xml/xml_layout.h"
#include "formats/xml/xml_parser.h"

namespace tablepub {
namespace {

using Json = nlohmann::ordered_json;

// An element or attribute of the record under way. Its descendants follow it, up to `end`.
struct Node {
  std::string name;
  std::string text;
  size_t end = 0;
  bool is_nil = false;
};

// expat parses on one thread, so the records are cut there too. Workers then read the cells as values.
class XmlStream : public RecordStream, XmlParser {
 public:
  XmlStream(const InputFile& file, const ReadOptions& options, XmlLayout layout)
      : XmlParser(file, options.encoding),
        options_(options),
        layout_(std::move(layout)),
        file_(file.name, layout_.counts_lines) {}

  Cut next(size_t bytes, size_t most_records) override {
    if (at_end()) return nullptr;
    records_ = std::make_shared<Records>();
    records_->batch.origins = file_;
    for (size_t fed = 0;
         !at_end() && (records_->count == 0 || (fed < bytes && std::cmp_less(records_->count, most_records)));)
      fed += feed(std::min<size_t>(bytes, 32 << 10));
    if (at_end() && position_ == 0 && !options_.record_path.empty())
      fail("{} has no elements at --record-path {}.", file_.file(), join(options_.record_path, "/"));
    records_->batch.source_bytes = stream().file_position() - file_position_;
    file_position_ += records_->batch.source_bytes;
    return [records = std::move(records_)] { return records; };
  }

  bool ended() override { return at_end(); }

 private:
  // Nodes are reused, to keep their strings' memory.
  Node& add_node(std::string_view name) {
    if (used_ == nodes_.size()) nodes_.emplace_back();
    Node& node = nodes_[used_++];
    node.name = name;
    node.text.clear();
    node.end = used_;
    node.is_nil = false;
    grow(sizeof(Node) + name.size());
    return node;
  }

  void grow(size_t bytes) {
    record_bytes_ += bytes;
    if (record_bytes_ > kMaxRowBytes)
      refuse(
          "a record is longer than the limit of 100 MB. If it wraps the records, say where they are with "
          "--record-path.");
  }

  void on_start(std::string_view name, const char** attributes) override {
    if (open_.empty()) {
      outer_.emplace_back(local_name(name));
      if (outer_ != layout_.path) {
        for (; *attributes != nullptr; attributes += 2) {
          if (is_data_attribute(*attributes)) note_left_out();
        }
        return;
      }
      used_ = record_bytes_ = 0;
      position_ = std::max(position_ + 1, layout_.counts_lines ? line() : 0);
    }
    const char* column = open_.empty() ? nullptr : column_name(name, attributes);
    const size_t own = open_.emplace_back(used_);
    add_node(column != nullptr ? column : local_name(name));
    for (; *attributes != nullptr; attributes += 2) {
      const std::string_view value = attributes[1];
      if (std::string_view(*attributes) == "xsi:nil") nodes_[own].is_nil = value == "true" || value == "1";
      if (is_data_attribute(*attributes) && column == nullptr) add_node(local_name(*attributes)).text = value;
    }
  }

  void on_text(std::string_view text) override {
    if (!open_.empty()) {
      grow(text.size());
      nodes_[open_.back()].text += text;
    } else if (!is_blank(text)) {
      note_left_out();
    }
  }

  void on_end() override {
    if (!open_.empty()) {
      nodes_[open_.back()].end = used_;
      open_.pop_back();
      if (!open_.empty()) return;
      end_record();
    }
    outer_.pop_back();
  }

  void note_left_out() {
    if (!options_.record_path.empty() || !records_->notes.empty()) return;
    records_->notes.push_back(
        fmt::format("{} has values outside its rows, which are /{}, and those are left out. See --record-path.",
                    file_.file(), join(layout_.path, "/")));
  }

  void end_record() {
    const std::string* twice = add_members(0, "");
    if (twice == nullptr) return records_->end_record(position_, "");
    records_->set_aside(file_.place_at(position_), fmt::format("the record has two values for {}.", in_quotes(*twice)),
                        as_json(0).dump());
  }

  bool is_leaf(size_t node) const { return nodes_[node].end == node + 1; }

  // Most records have the names of the one before.
  bool has_repeats(size_t parent) {
    size_t same = 0;
    size_t node = parent + 1;
    for (; node < nodes_[parent].end && same < distinct_.size() && nodes_[node].name == distinct_[same]; ++same)
      node = nodes_[node].end;
    if (node == nodes_[parent].end) return false;
    std::vector<std::string> names;
    for (node = parent + 1; node < nodes_[parent].end; node = nodes_[node].end) names.push_back(nodes_[node].name);
    if (std::set(names.begin(), names.end()).size() < names.size()) return true;
    distinct_ = std::move(names);
    return false;
  }

  // Returns a name that could not be added, if there is one.
  const std::string* add_members(size_t parent, const std::string& prefix) {
    const Node& own = nodes_[parent];
    const auto add = [&](std::string_view name, std::string_view text, Quoting quoting, bool is_nested = false) {
      return records_->add(prefix.empty() ? name : prefix + std::string(name),
                           {records_->keep(text).data(), static_cast<uint32_t>(text.size()), quoting}, is_nested);
    };
    if ((is_leaf(parent) ? !own.text.empty() : !is_blank(own.text)) && !add(own.name, own.text, Quoting::kBare))
      return &own.name;
    const bool repeats = has_repeats(parent);
    const Json all = repeats ? as_json(parent) : Json();
    std::set<std::string_view> listed;
    for (size_t node = parent + 1; node < own.end; node = nodes_[node].end) {
      const Node& child = nodes_[node];
      bool added = true;
      if (repeats && all[child.name].is_array()) {
        if (listed.insert(child.name).second) added = add(child.name, all[child.name].dump(), Quoting::kLiteral, true);
      } else if (is_leaf(node)) {
        added = add(child.name, child.text, child.text.empty() && !child.is_nil ? Quoting::kQuoted : Quoting::kBare);
      } else if (!options_.flatten) {
        added = add(child.name, as_json(node).dump(), Quoting::kLiteral, true);
      } else if (const std::string* twice = add_members(node, prefix + child.name + '.')) {
        return twice;
      }
      if (!added) return &child.name;
    }
    return nullptr;
  }

  // Elements that repeat become a list. Text beside attributes or children goes under the element's own name.
  Json as_json(size_t parent) const {
    const Node& own = nodes_[parent];
    if (is_leaf(parent)) return own.is_nil ? Json() : Json(own.text);
    std::map<std::string_view, Json> lists;
    std::vector<std::string_view> order;
    const auto add = [&](std::string_view name, Json value) {
      if (!lists.contains(name)) order.push_back(name);
      lists[name].push_back(std::move(value));
    };
    if (!is_blank(own.text)) add(own.name, own.text);
    for (size_t node = parent + 1; node < own.end; node = nodes_[node].end) add(nodes_[node].name, as_json(node));
    Json object;
    for (const std::string_view name : order)
      object[name] = std::move(lists[name].size() == 1 ? lists[name][0] : lists[name]);
    return object;
  }

  const ReadOptions& options_;
  XmlLayout layout_;
  Origins file_;
  std::shared_ptr<Records> records_;
  std::vector<std::string> outer_;  // The path to the record, or to where the parser is.
  std::vector<Node> nodes_;
  size_t used_ = 0;
  std::vector<size_t> open_;
  std::vector<std::string> distinct_;
  size_t record_bytes_ = 0;
  int64_t position_ = 0;
  int64_t file_position_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> open_xml(InputFile file, const ReadOptions& options, Context& context,
                                     const FormatChoice& /*choice*/) {
  const std::string name = file.name;
  const auto look = [file = std::move(file), &options] {
    const XmlLayout layout = find_xml_layout(file, options);
    return RecordFormat{
        .start = [file, &options,
                  layout] { return std::unique_ptr<RecordStream>(std::make_unique<XmlStream>(file, options, layout)); },
        .dialect = {{"record-path", join(layout.path, "/")}},
        .style = layout.style};
  };
  return make_record_reader(name, look, options, context);
}

}  // namespace tablepub
