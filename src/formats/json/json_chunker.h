#pragma once

#include <string>
#include <vector>

#include "core/error.h"
#include "formats/text/text_stream.h"

namespace tablepub {

// Whole records, which a worker can read without knowing any others.
struct JsonChunk {
  struct Span {
    uint32_t begin;
    uint32_t end;
    int64_t line;
  };

  Bytes text;
  std::vector<Span> records;
  int64_t file_bytes = 0;
};

// Finds the records of a file: its lines, the elements of its arrays, or objects one after another.
class JsonChunker {
 public:
  // `path` has the keys that lead to the records in a wrapper object.
  JsonChunker(const InputFile& file, const std::string& encoding, std::vector<std::string> path, bool by_lines);

  JsonChunk next(size_t bytes, size_t most_records);
  bool ended() { return !find_record(); }
  bool met_array() const { return met_array_; }
  const std::string& encoding() const { return stream_.encoding(); }

 private:
  bool read_more();
  // Skips spaces and, if `commas`, those too. Returns the next character, or -1 at the end.
  int peek(bool commas);
  bool find_record();
  bool enter_wrapper(int next);
  void skip_value();
  void skip_line();
  [[noreturn]] void refuse(int64_t line, const std::string& why) const;

  std::string name_;
  TextStream stream_;
  std::vector<std::string> path_;
  bool by_lines_;
  Bytes text_;
  size_t at_ = 0;
  size_t step_ = 4 << 10;
  size_t value_start_ = 0;
  int64_t line_ = 1;
  int64_t file_position_ = 0;
  size_t depth_ = 0;  // In wrapper objects.
  bool in_array_ = false;
  bool at_record_ = false;
  bool met_array_ = false;
  bool met_path_ = false;
  std::vector<std::string> other_keys_;
};

}  // namespace tablepub
