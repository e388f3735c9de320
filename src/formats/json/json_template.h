#pragma once

#include <string>
#include <vector>

#include "formats/records/records.h"

namespace tablepub {

// The parser's own check would refuse numbers that no double holds. Python also writes NaN and Infinity.
bool is_json_number(std::string_view text);

// Most records differ from the one before only in their values. Comparing what lies between those is several times
// as fast as parsing it again.
class JsonTemplate {
 public:
  // While the parser reads a flat record: call start, add for each value, and finish once the record proves valid.
  void start(std::string_view record);
  void add(std::string_view token, size_t field);
  void spoil() { spoiled_ = true; }
  void finish();

  // Adds the values of a record that fits. It must be valid UTF-8, with slack.
  bool take(std::string_view record, Records& records);

 private:
  struct Slot {
    std::string_view before;
    size_t field;
    Cell cell;
  };

  std::vector<Slot> slots_;
  std::string_view end_;
  std::vector<Slot> learnt_;
  std::string_view unread_;
  bool spoiled_ = false;
};

}  // namespace tablepub
