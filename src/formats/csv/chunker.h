#pragma once

#include <memory>
#include <string>

#include "core/bytes.h"
#include "formats/csv/splitter.h"
#include "formats/text/text_stream.h"

namespace tablepub {

// Whole rows, which a worker can read without knowing any others.
struct CsvChunk {
  Bytes text;
  Split split;
  int64_t first_line = 1;
  int64_t file_bytes = 0;
  bool last = false;
  int64_t unclosed_quote_line = 0;  // Of a quote that the file never closes.

  int64_t line_of(const CsvRow& row) const { return first_line + row.line; }
  std::string_view text_of(const CsvRow& row) const { return text.view().substr(row.begin, row.end - row.begin); }
};

// Whether a row has nothing but separators, spaces, and, where quotes mean nothing, empty quotes.
bool is_blank_row(std::string_view row, const Dialect& dialect);

// Cuts a file into chunks. This is the only part of reading that runs on one thread at a time.
class CsvChunker {
 public:
  CsvChunker(const InputFile& file, const std::string& encoding) : name_(file.name), stream_(file, encoding) {}

  // At least `size` bytes of what comes next, unless the file ends first. A last line is given a line end.
  std::string_view peek(size_t size);
  bool peeked_all() const { return ended_; }
  void skip_bytes(size_t count);
  void skip_lines(int64_t count);
  size_t offset() const { return offset_; }
  int64_t line() const { return line_; }
  const TextStream& stream() const { return stream_; }

  // Null at the end. `width` is the number of cells in a full row.
  std::shared_ptr<CsvChunk> next(const Dialect& dialect, size_t width, size_t size);

 private:
  void flag_broken_rows(Split& split, size_t width);
  size_t rows_to_keep(const Split& split, const Dialect& dialect, size_t width) const;
  [[noreturn]] void refuse_long_row(const Split& split, const Dialect& dialect) const;

  std::string name_;
  TextStream stream_;
  Bytes pending_;
  bool ended_ = false;
  bool line_end_added_ = false;
  size_t offset_ = 0;
  int64_t line_ = 1;
  int64_t file_position_ = 0;
  int64_t broken_through_line_ = 0;
  size_t size_limit_ = SIZE_MAX;
};

[[noreturn]] void refuse_unclosed_quote(const std::string& file, int64_t line);
// Fails unless the text, which starts at `first_line`, is UTF-8.
void check_utf8(std::string_view text, const std::string& file, int64_t first_line);

}  // namespace tablepub
