#include "formats/avro/avro_schema.h"

#include <arrow/extension/uuid.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/text.h"
#include "formats/avro/avro_input.h"
#include "formats/limits.h"

namespace tablepub::avro {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Node::Kind;
using arrow::TimeUnit;

// Holds the name of a field as its user wrote it. BigQuery does the same.
constexpr const char* kOriginalName = "displayName";

struct Simple {
  std::string name;
  std::string logical;
  Kind kind;
  Type type;
};

const std::vector<Simple>& simple_types() {
  static const std::vector<Simple> kTypes = {
      {"null", "", Kind::kNull, arrow::null()},
      {"boolean", "", Kind::kBoolean, arrow::boolean()},
      {"int", "", Kind::kInt, arrow::int32()},
      {"long", "", Kind::kLong, arrow::int64()},
      {"float", "", Kind::kFixed, arrow::float32()},
      {"double", "", Kind::kFixed, arrow::float64()},
      {"string", "", Kind::kBytes, arrow::utf8()},
      {"bytes", "", Kind::kBytes, arrow::binary()},
      {"int", "date", Kind::kInt, arrow::date32()},
      {"int", "time-millis", Kind::kInt, arrow::time32(TimeUnit::MILLI)},
      {"long", "time-micros", Kind::kLong, arrow::time64(TimeUnit::MICRO)},
      {"long", "timestamp-millis", Kind::kLong, timestamp_type(TimeUnit::MILLI, true)},
      {"long", "timestamp-micros", Kind::kLong, timestamp_type(TimeUnit::MICRO, true)},
      {"long", "timestamp-nanos", Kind::kLong, timestamp_type(TimeUnit::NANO, true)},
      {"long", "local-timestamp-millis", Kind::kLong, timestamp_type(TimeUnit::MILLI, false)},
      {"long", "local-timestamp-micros", Kind::kLong, timestamp_type(TimeUnit::MICRO, false)},
      {"long", "local-timestamp-nanos", Kind::kLong, timestamp_type(TimeUnit::NANO, false)},
  };
  return kTypes;
}

std::string text_at(const Json& json, const char* key) {
  return json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : "";
}

Node record_of(std::vector<Node> children, Kind kind = Kind::kRecord) {
  arrow::FieldVector fields;
  for (const Node& child : children) fields.push_back(arrow::field(child.name, child.type));
  return {.kind = kind, .type = arrow::struct_(fields), .children = std::move(children)};
}

class SchemaParser {
 public:
  explicit SchemaParser(const std::string& file) : file_(file) {}

  Node parse(const Json& json, const std::string& space, int depth) {
    // A union, a name and what it stands for are each a level here.
    if (depth > 3 * kMaxNesting) fail("{}: its types are nested deeper than the limit of 64.", file_);
    spend(sizeof(Node));
    if (json.is_array()) return parse_union(json, space, depth);
    const Json& type = json.is_object() ? json.at("type") : json;
    if (!type.is_string() && json.is_object()) return parse(type, space, depth + 1);
    const auto name = type.get<std::string>();
    const std::string logical = text_at(json, "logicalType");
    if (name == "record" || name == "error" || name == "enum" || name == "fixed")
      return parse_named(json, space, depth);
    if (name == "array" || name == "map") return parse_items(json, name == "map", space, depth);
    if (auto decimal = name == "bytes" ? decimal_of(json) : nullptr) return {.kind = Kind::kDecimal, .type = decimal};
    // A logical type that is not known is ignored, as the specification says.
    for (const std::string& wanted : {logical, std::string()}) {
      for (const Simple& simple : simple_types()) {
        if (simple.name == name && simple.logical == wanted)
          return {.kind = simple.kind,
                  .type = simple.type,
                  .size = simple.kind == Kind::kFixed ? simple.type->byte_width() : 0U};
      }
    }
    const auto found = named_.find(named_.contains(space + '.' + name) ? space + '.' + name : name);
    if (found == named_.end()) throw Damage{fmt::format("its schema has the unknown type {}", in_quotes(name))};
    if (open_.contains(found->first))
      fail("{}: the type {} contains itself, which no table's column can.", file_, in_quotes(name));
    return parse(*found->second.first, found->second.second, depth + 1);
  }

 private:
  // A few names can stand for any number of fields.
  void spend(size_t bytes) {
    spent_ += bytes;
    if (spent_ > kMaxRowBytes / 2) fail("{}: its schema has more than the limit of 200,000 fields.", file_);
  }

  std::string kept(std::string text) {
    spend(text.size());
    return text;
  }

  static Type decimal_of(const Json& json) {
    if (text_at(json, "logicalType") != "decimal") return nullptr;
    const auto precision = json.at("precision").get<int64_t>();
    const auto scale = json.value("scale", int64_t{0});
    if (precision < 1 || scale < 0 || scale > precision) throw Damage{"a decimal's precision or scale is not valid"};
    // BigQuery's BIGNUMERIC says 77, for the few values beyond 76 digits.
    if (precision > 77 || scale > 76) throw Damage{"a decimal has more than the limit of 76 digits"};
    return precision <= kMaxDecimalDigits ? arrow::decimal128(precision, scale)
                                          : arrow::decimal256(std::min<int>(precision, 76), scale);
  }

  Node parse_items(const Json& json, bool is_map, const std::string& space, int depth) {
    Node item = parse(json.at(is_map ? "values" : "items"), space, depth + 1);
    Node node{.kind = Kind::kArray, .type = is_map ? arrow::map(arrow::utf8(), item.type) : arrow::list(item.type)};
    if (is_map) {
      Node entry{.kind = Kind::kRecord, .type = node.type->field(0)->type()};
      entry.children.push_back({.kind = Kind::kBytes, .type = arrow::utf8()});
      entry.children.push_back(std::exchange(item, {}));
      item = std::move(entry);
    }
    node.children.push_back(std::move(item));
    return node;
  }

  Node parse_named(const Json& json, const std::string& outer, int depth) {
    std::string name = kept(text_at(json, "name"));
    const std::string space = name.contains('.')           ? name.substr(0, name.rfind('.'))
                              : json.contains("namespace") ? kept(text_at(json, "namespace"))
                                                           : kept(outer);
    if (!name.contains('.') && !space.empty()) name = space + '.' + name;
    named_.try_emplace(name, &json, outer);
    const std::string kind = text_at(json, "type");
    Node node{.kind = Kind::kEnum, .type = arrow::utf8()};
    if (kind == "enum") {
      for (const Json& symbol : json.at("symbols")) {
        spend(sizeof(std::string));
        node.symbols.push_back(kept(symbol.get<std::string>()));
      }
    } else if (kind == "fixed") {
      node = parse_fixed(json);
    } else {
      open_.insert(name);
      std::vector<Node> fields;
      for (const Json& field : json.at("fields")) {
        Node& own = fields.emplace_back(parse(field.at("type"), space, depth + 1));
        own.name = kept(text_at(field, text_at(field, kOriginalName).empty() ? "name" : kOriginalName));
        own.doc = kept(text_at(field, "doc"));
      }
      open_.erase(name);
      node = record_of(std::move(fields));
    }
    node.name = name.substr(name.rfind('.') + 1);
    return node;
  }

  static Node parse_fixed(const Json& json) {
    const auto size = json.at("size").get<int64_t>();
    if (size < 1 || std::cmp_greater(size, kMaxRowBytes)) throw Damage{"a fixed type's size is not valid"};
    const std::string logical = text_at(json, "logicalType");
    Node node{.kind = Kind::kFixed, .type = arrow::fixed_size_binary(size)};
    if (const Type decimal = decimal_of(json)) node = {.kind = Kind::kDecimal, .type = decimal};
    if (logical == "uuid" && size == 16) node.type = arrow::extension::uuid();
    if (logical == "duration" && size == 12) {
      std::vector<Node> parts;
      for (const char* part : {"months", "days", "milliseconds"})
        parts.push_back({.kind = Kind::kFixed, .type = arrow::uint32(), .name = part, .size = 4});
      node = record_of(std::move(parts));
    }
    node.size = size;
    return node;
  }

  Node parse_union(const Json& json, const std::string& space, int depth) {
    std::vector<Node> members;
    int64_t null_branch = -1;
    for (const Json& branch : json) {
      Node member = parse(branch, space, depth + 1);
      if (member.branches > 0 || (member.kind == Kind::kNull && null_branch >= 0)) throw Damage{"a union is not valid"};
      if (member.name.empty()) member.name = branch.is_object() ? text_at(branch, "type") : branch.get<std::string>();
      if (member.kind == Kind::kNull) {
        null_branch = std::ssize(members);
      } else {
        members.push_back(std::move(member));
      }
    }
    if (json.empty()) throw Damage{"a union is empty"};
    const auto is_integer = [](const Node& member) { return arrow::is_integer(member.type->id()); };
    Node node = members.empty()                            ? Node()
                : members.size() == 1                      ? std::move(members[0])
                : std::ranges::all_of(members, is_integer) ? Node{.kind = Kind::kLong, .type = arrow::int64()}
                                                           : record_of(std::move(members), Kind::kChoice);
    node.branches = std::ssize(json);
    node.null_branch = null_branch;
    return node;
  }

  const std::string& file_;
  std::map<std::string, std::pair<const Json*, std::string>> named_;  // With the namespace around each.
  std::set<std::string> open_;
  size_t spent_ = 0;
};

class SchemaWriter {
 public:
  explicit SchemaWriter(std::vector<std::string>& renamed) : renamed_(renamed) {}

  Json record(const Columns& columns) {
    std::set<std::string> taken;
    for (const Column& column : columns) taken.insert(column.name);
    Json json = {{"type", "record"}, {"name", next_name()}, {"fields", Json::array()}};
    for (const Column& column : columns) {
      std::string name = fitted(column.name);
      const std::string stem = name;
      for (int suffix = 2; stem != column.name && !taken.insert(name).second; ++suffix)
        name = fmt::format("{}_{}", stem, suffix);
      Json field = {{"name", name}, {"type", nullable(column.type)}, {"default", nullptr}};
      if (!column.comment.empty()) field["doc"] = column.comment;
      if (name != column.name) {
        field[kOriginalName] = column.name;
        renamed_.push_back(fmt::format("{} as {}", in_quotes(column.name), name));
      }
      json["fields"].push_back(std::move(field));
    }
    return json;
  }

 private:
  static std::string fitted(std::string_view name) {
    std::string fit;
    for (const char c : name) {
      const bool continues_character = (c & 0xC0) == 0x80;
      if (!continues_character) fit += is_letter(c) || is_digit(c) ? c : '_';
    }
    return fit.empty() || is_digit(fit[0]) ? '_' + fit : fit;
  }

  std::string next_name() { return ++names_ == 1 ? "row" : fmt::format("type_{}", names_); }

  Json nullable(const Type& type) {
    return type->id() == arrow::Type::NA ? Json::array({"null"}) : Json::array({"null", of(type)});
  }

  Json of(const Type& type) {
    using Id = arrow::Type;
    if (type->id() == Id::LIST) return {{"type", "array"}, {"items", nullable(type->field(0)->type())}};
    if (type->id() == Id::MAP) return {{"type", "map"}, {"values", nullable(type->field(0)->type()->field(1)->type())}};
    if (type->id() == Id::STRUCT) {
      Columns members;
      for (const auto& field : type->fields()) members.push_back({.name = field->name(), .type = field->type()});
      return record(members);
    }
    if (arrow::is_decimal(type->id())) {
      const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
      return {{"type", "bytes"},
              {"logicalType", "decimal"},
              {"precision", decimal.precision()},
              {"scale", decimal.scale()}};
    }
    if (type->id() == Id::FIXED_SIZE_BINARY)
      return {{"type", "fixed"}, {"name", next_name()}, {"size", type->byte_width()}};
    const Simple& simple =
        *std::ranges::find_if(simple_types(), [&](const Simple& one) { return one.type->Equals(type); });
    return simple.logical.empty() ? Json(simple.name) : Json{{"type", simple.name}, {"logicalType", simple.logical}};
  }

  std::vector<std::string>& renamed_;
  int names_ = 0;
};

}  // namespace

Node parse_schema(std::string_view json, const std::string& file) {
  try {
    const Json parsed = Json::parse(json, [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > 4 * kMaxNesting + 4) fail("{}: its types are nested deeper than the limit of 64.", file);
      return true;
    });
    Node root = SchemaParser(file).parse(parsed, "", 0);
    if (root.kind == Kind::kRecord && root.branches == 0) return root;
    root.name = "value";
    std::vector<Node> only;
    only.push_back(std::move(root));
    return record_of(std::move(only));
  } catch (const Json::exception&) {
    throw Damage{"its schema is not valid"};
  }
}

std::string write_schema(const Columns& columns, std::vector<std::string>& renamed) {
  return SchemaWriter(renamed).record(columns).dump();
}

}  // namespace tablepub::avro
