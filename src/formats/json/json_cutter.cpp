#include "formats/json/json_cutter.h"

#include <simdjson.h>

#include <algorithm>

#include "core/text.h"
#include "formats/json/json_template.h"
#include "formats/text/encoding.h"

namespace tablepub {
namespace {

namespace json = simdjson::ondemand;

static_assert(kSlack >= simdjson::SIMDJSON_PADDING);

struct Malformed {
  std::string why;
};

std::string_view token_of(json::value& value) {
  std::string_view token = value.raw_json_token();
  while (!token.empty() && static_cast<uint8_t>(token.back()) <= ' ') token.remove_suffix(1);
  return token;
}

class Cutter {
 public:
  Cutter(Records& records, const ReadOptions& options) : records_(records), options_(options) {}

  // For text that is known to be UTF-8.
  void cut_quickly(std::string_view text, int64_t position) {
    template_.take(text, records_) ? records_.end_record(position, text) : cut(text, position);
  }

  void cut(std::string_view text, int64_t position) {
    thread_local json::parser parser;
    json::document document;
    const auto error = parser.iterate(text.data(), text.size(), text.size() + kSlack).get(document);
    Place place = {};
    if (error == simdjson::UTF8_ERROR) {
      throw Error(records_.batch.origins.place_at(position), kInvalidBytes);
    }
    std::string why;
    try {
      if (text[0] == '/' || text[0] == '#' || text[0] == '`')
        throw Malformed{"JSON has no comments or code fences. Remove this line."};
      if (text[0] != '{')
        throw Malformed{"a record must be a JSON object, in braces. If this wraps the records, see --record-path."};
      if (error != simdjson::SUCCESS) throw simdjson::simdjson_error(error);
      escapes_ = text.contains('\\');
      last_ = text.data();
      template_.start(text);
      add_members(document.get_object(), "", 1);
      const std::string_view rest =
          document.at_end() ? "" : text.substr(document.current_location().value() - text.data());
      if (rest.find_first_not_of(", \t\r") != std::string_view::npos)
        throw Malformed{"more follows the record on its line."};
      template_.finish();
      return records_.end_record(position, text);
    } catch (const simdjson::simdjson_error& fault) {
      why = fmt::format("this is not JSON. {}", explain(fault.error()));
    } catch (const Malformed& fault) {
      why = fault.why;
    }
    place = records_.batch.origins.place_at(position);
    if (place.line > 0 && last_ > text.data() && last_ < text.end()) place.line += std::count(text.data(), last_, '\n');
    records_.set_aside(std::move(place), std::move(why), text);
  }

 private:
  static const char* explain(simdjson::error_code code) {
    switch (code) {
      case simdjson::UNCLOSED_STRING:
      case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return "A string or a bracket is not closed; the record may be cut off.";
      case simdjson::UNESCAPED_CHARS: return "A string has a control character that is not escaped.";
      case simdjson::STRING_ERROR: return "A string has an unknown escape, or half of a surrogate pair.";
      default: return "A comma, colon or bracket is missing or too many, or a key lacks its double quotes.";
    }
  }

  void add_members(json::object object, const std::string& prefix, int depth) {
    for (auto member : object) {
      json::field field = member.value_unsafe();
      if (const auto error = member.error()) throw simdjson::simdjson_error(error);
      std::string_view key = field.escaped_key();
      if (escapes_ && key.contains('\\')) key = field.unescaped_key();
      const std::string path = prefix.empty() ? "" : prefix + std::string(key);
      if (!prefix.empty()) key = path;
      json::value& value = field.value();
      const std::string_view token = token_of(value);
      last_ = token.data();
      if (options_.flatten && token == "{") {
        add_members(value.get_object(), std::string(key) + '.', deeper(depth));
        continue;
      }
      const bool is_nested = token == "{" || token == "[";
      if (!records_.add(key, is_nested ? nested_cell(value, depth) : scalar_cell(value, token), is_nested))
        throw Malformed{fmt::format("the record has the key {} twice.", in_quotes(key))};
      is_nested ? template_.spoil() : template_.add(token, records_.last_field());
    }
  }

  static int deeper(int depth) {
    if (depth == kMaxNesting) throw Malformed{"its values are nested deeper than the limit of 64."};
    return depth + 1;
  }

  Cell scalar_cell(json::value& value, std::string_view token) {
    Quoting quoting = Quoting::kBare;
    if (token.starts_with('"')) {
      token = escapes_ && token.contains('\\') ? records_.keep(value.get_string()) : token.substr(1, token.size() - 2);
      quoting = Quoting::kLiteral;
    } else if (token == "null") {
      token = token.substr(0, 0);
    } else if (token != "true" && token != "false") {
      if (!is_json_number(token))
        throw Malformed{"this is not JSON. A value is neither a number, true, false, null nor in double quotes."};
      // --decimal is for strings, but a column has one mark.
      if (options_.decimal == ',') token = records_.keep(replace_all(token, ".", ","));
    }
    return {token.data(), static_cast<uint32_t>(token.size()), quoting};
  }

  Cell nested_cell(json::value& value, int depth) {
    nested_.clear();
    append_minified(value, depth);
    return {records_.keep(nested_).data(), static_cast<uint32_t>(nested_.size()), Quoting::kLiteral};
  }

  void append_minified(json::value value, int depth) {
    const std::string_view token = token_of(value);
    last_ = token.data();
    nested_ += token;
    if (token == "{") {
      for (json::field field : value.get_object()) {
        nested_ += fmt::format("\"{}\":", field.escaped_key());
        if (escapes_) std::ignore = std::string_view(field.unescaped_key());
        append_minified(field.value(), deeper(depth));
        nested_ += ',';
      }
    } else if (token == "[") {
      for (json::value element : value.get_array()) {
        append_minified(element, deeper(depth));
        nested_ += ',';
      }
    } else {
      scalar_cell(value, token);
      return;
    }
    if (nested_.ends_with(',')) nested_.pop_back();
    nested_ += token == "{" ? '}' : ']';
  }

  Records& records_;
  const ReadOptions& options_;
  bool escapes_ = false;
  const char* last_ = nullptr;  // The last value that was reached.
  std::string nested_;
  JsonTemplate template_;
};

}  // namespace

std::shared_ptr<Records> cut_json(JsonChunk chunk, const Origins& file, std::span<const int64_t> positions,
                                  const ReadOptions& options) {
  auto records = std::make_shared<Records>();
  records->text = std::move(chunk.text);
  records->batch.origins = file;
  records->batch.source_bytes = chunk.file_bytes;
  records->originals.reserve(positions.size());
  Cutter cutter(*records, options);
  // A chunk may end in the middle of a character, after its last record.
  const std::string_view all = records->text.view().substr(0, chunk.records.back().end);
  const bool quick = options.decimal != ',' && valid_utf8_prefix(all) == all.size();
  for (size_t i = 0; i < positions.size(); ++i) {
    const std::string_view text = all.substr(chunk.records[i].begin, chunk.records[i].end - chunk.records[i].begin);
    quick ? cutter.cut_quickly(text, positions[i]) : cutter.cut(text, positions[i]);
  }
  return records;
}

}  // namespace tablepub
