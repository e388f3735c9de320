#pragma once

#include <vector>

#include "core/rows.h"
#include "formats/avro/avro_input.h"
#include "formats/avro/avro_schema.h"

namespace tablepub::avro {

// Reads the values of one node of a schema into an Arrow column.
class Decoder {
 public:
  // `made` counts the bytes of memory that the row under way takes. A few bytes of a file can stand for any number.
  Decoder(const Node& node, size_t& made);

  // For the root.
  void read_row(Input& input);
  // The values read since the last call.
  ColumnData finish();

 private:
  void read(Input& input);
  void read_items(Input& input);
  void read_members(Input& input);
  void read_choice(Input& input, size_t member);
  void read_decimal(std::string_view big_endian);
  void add_null();
  void spend(size_t count, size_t each);
  template <class T>
  void add(T value) {
    store(values_.room(sizeof value), value);
    values_.end_at(values_.data() + values_.size() + sizeof value);
  }
  template <class T>
  void add_integer(int64_t value);

  const Node& node_;
  size_t& made_;
  std::vector<Decoder> children_;
  size_t width_;  // Of one entry in values_.
  size_t cost_;   // Of one value, with all that it must have.
  int64_t lowest_ = INT64_MIN;
  int64_t highest_ = INT64_MAX;
  Bytes values_;  // Or offsets.
  Bytes text_;
  std::vector<int64_t> nulls_;
  int64_t count_ = 0;
};

}  // namespace tablepub::avro
