#pragma once

#include <string>
#include <vector>

#include "core/types.h"

namespace tablepub::avro {

// How one value is stored, and what it becomes.
struct Node {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFixed,  // Floats too.
    kBytes,
    kEnum,
    kDecimal,
    kRecord,
    kArray,  // A map is an array of keys and values.
    kChoice  // A union of several types: a struct in which one member has the value.
  };

  Kind kind = Kind::kNull;
  Type type = arrow::null();
  std::string name;
  std::string doc;
  int64_t branches = 0;  // Of the union around it, if there is one.
  int64_t null_branch = -1;
  size_t size = 0;  // In the file, if that is fixed.
  std::vector<std::string> symbols;
  std::vector<Node> children;
};

// A record with a child for each column.
Node parse_schema(std::string_view json, const std::string& file);

// The schema of a table whose types Avro has. Names that it cannot hold are changed, and listed in `renamed`.
std::string write_schema(const Columns& columns, std::vector<std::string>& renamed);

}  // namespace tablepub::avro
