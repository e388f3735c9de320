#include "formats/text/json_text.h"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/text.h"
#include "formats/text/column_formatter.h"

namespace tablepub {
namespace {

using Id = arrow::Type;

std::string hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(std::span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()), ""));
}

void append_string(std::string& out, const std::string& text) {
  out += nlohmann::json(text).dump(-1, 0, false, nlohmann::json::error_handler_t::replace);
}

template <class List>
void append_list(std::string& out, const arrow::Array& array, int64_t row) {
  const auto& list = static_cast<const List&>(array);
  out += '[';
  for (int64_t i = 0; i < list.value_length(row); ++i) {
    if (i > 0) out += ',';
    append_json(out, *list.values(), list.value_offset(row) + i);
  }
  out += ']';
}

void append_struct(std::string& out, const arrow::StructArray& record, int64_t row) {
  out += '{';
  for (int i = 0; i < record.num_fields(); ++i) {
    if (i > 0) out += ',';
    append_string(out, record.type()->field(i)->name());
    out += ':';
    append_json(out, *record.field(i), row);
  }
  out += '}';
}

void append_map(std::string& out, const arrow::MapArray& map, int64_t row) {
  out += '{';
  for (int64_t i = 0; i < map.value_length(row); ++i) {
    if (i > 0) out += ',';
    append_string(out, value_text(*map.keys()->data(), map.value_offset(row) + i).value_or(""));
    out += ':';
    append_json(out, *map.items(), map.value_offset(row) + i);
  }
  out += '}';
}

std::string extension_text(const arrow::ExtensionArray& array, int64_t row) {
  std::string text = value_text(*array.storage()->data(), row).value_or("");
  if (array.extension_type()->extension_name() != "arrow.uuid") return text;
  text.erase(0, 2);
  for (const size_t at : {20, 16, 12, 8}) text.insert(at, "-");
  return text;
}

}  // namespace

void append_json(std::string& out, const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) {
    out += "null";
    return;
  }
  switch (array.type_id()) {
    case Id::LIST: append_list<arrow::ListArray>(out, array, row); break;
    case Id::LARGE_LIST: append_list<arrow::LargeListArray>(out, array, row); break;
    case Id::FIXED_SIZE_LIST: append_list<arrow::FixedSizeListArray>(out, array, row); break;
    case Id::STRUCT: append_struct(out, static_cast<const arrow::StructArray&>(array), row); break;
    case Id::MAP: append_map(out, static_cast<const arrow::MapArray&>(array), row); break;
    default: {
      const std::string text = value_text(*array.data(), row).value_or("");
      const bool number = arrow::is_numeric(array.type_id()) || arrow::is_decimal(array.type_id());
      if (array.type_id() == Id::BOOL || (number && is_digit(text.back()))) {
        out += text;
      } else {
        append_string(out, text);
      }
    }
  }
}

std::string unusual_text(const arrow::Array& array, int64_t row) {
  switch (array.type_id()) {
    case Id::BINARY: return "\\x" + hex(static_cast<const arrow::BinaryArray&>(array).GetView(row));
    case Id::LARGE_BINARY: return "\\x" + hex(static_cast<const arrow::LargeBinaryArray&>(array).GetView(row));
    case Id::FIXED_SIZE_BINARY: return "\\x" + hex(static_cast<const arrow::FixedSizeBinaryArray&>(array).GetView(row));
    case Id::EXTENSION: return extension_text(static_cast<const arrow::ExtensionArray&>(array), row);
    case Id::DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
      return value_text(*coded.dictionary()->data(), coded.GetValueIndex(row)).value_or("");
    }
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::FIXED_SIZE_LIST:
    case Id::STRUCT:
    case Id::MAP: {
      std::string json;
      append_json(json, array, row);
      return json;
    }
    default: return unwrap(array.GetScalar(row))->ToString();
  }
}

}  // namespace tablepub
