#pragma once

#include <arrow/io/interfaces.h>

#include <memory>
#include <string>

#include "core/bytes.h"
#include "core/input_file.h"
#include "formats/text/encoding.h"

namespace tablepub {

// A file's text as UTF-8: decompressed, decoded, and without its byte-order mark.
// Bytes that are invalid in the file's encoding come out as invalid UTF-8, so the reader can name their line.
class TextStream {
 public:
  TextStream(const InputFile& file, const std::string& encoding);

  // Fills `out` unless the text ends first.
  size_t read(char* out, size_t size);
  // How far into the file it has come.
  int64_t file_position() const;
  const std::string& encoding() const { return encoding_; }
  bool compressed() const { return stream_ != file_; }

 private:
  size_t read_raw(char* out, size_t size);
  void take_byte_order_mark();
  bool decode_more();

  std::string name_;

  int64_t expanded_ = 0;
  std::string encoding_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::io::InputStream> stream_;
  std::optional<Transcoder> transcoder_;
  std::string raw_;  // Read, but not yet decoded.
  Bytes decoded_;
  size_t decoded_taken_ = 0;
};

}  // namespace tablepub
