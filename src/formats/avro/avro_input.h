#pragma once

#include <arrow/util/compression.h>

#include <map>
#include <string>

#include "core/bytes.h"
#include "core/input_file.h"

namespace tablepub::avro {

inline constexpr std::string_view kMagic = "Obj\x01";
inline constexpr size_t kSyncSize = 16;

// What is wrong with the bytes. The reader adds the file and the row.
struct Damage {
  std::string why;
};

// Reads Avro's primitives from bytes that arrive a part at a time.
class Input {
 public:
  virtual ~Input() = default;

  int64_t number() {
    constexpr ptrdiff_t kLongest = 10;
    if (end_ - at_ < kLongest) [[unlikely]]
      fill(kLongest);
    uint64_t bits = 0;
    for (int shift = 0; at_ < end_ && shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at_++);
      bits |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>(bits >> 1) ^ -static_cast<int64_t>(bits & 1);
    }
    damaged(at_ == end_ ? kEndsEarly : "a number does not end");
  }
  // They last until the next call, and have slack.
  std::string_view take(size_t size) {
    if (static_cast<size_t>(end_ - at_) < size) [[unlikely]]
      require(size);
    return {std::exchange(at_, at_ + size), size};
  }
  std::string_view sized() { return take(number()); }
  // Up to `most` bytes; none only at the end.
  std::string_view some(size_t most);
  bool ended() { return at_ == end_ && !fill(1); }

  [[noreturn]] static void damaged(const char* why);

 protected:
  static constexpr const char* kEndsEarly = "its bytes end early";

  // Adds some bytes, unless there are no more.
  virtual void append_more(Bytes& out) = 0;
  void put_back(size_t size) { at_ -= size; }

 private:
  bool fill(size_t size);
  void require(size_t size);

  Bytes window_;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
};

// A container file. As an Input, it gives the current block without its compression.
class Container : public Input {
 public:
  explicit Container(const InputFile& file);

  const std::string& schema() const { return metadata_.at("avro.schema"); }
  // As --compression calls it.
  const std::string& codec() const { return codec_; }
  // Ends the current block, and returns the rows of the next. Nothing at the end of the file.
  std::optional<int64_t> next_block();
  int64_t file_position() const { return file_.position; }

 private:
  struct FileInput : Input {
    void append_more(Bytes& out) override;
    using Input::put_back;

    std::string name;
    std::shared_ptr<arrow::io::RandomAccessFile> stream;
    int64_t position = 0;
  };

  void append_more(Bytes& out) override;
  void append_snappy(Bytes& out);
  std::string_view next_packed();

  FileInput file_;
  int64_t file_size_;
  std::map<std::string, std::string> metadata_;
  std::string sync_;
  std::string codec_;
  std::shared_ptr<arrow::util::Decompressor> decompressor_;
  bool in_block_ = false;
  int64_t packed_left_ = 0;
};

// The name in a file's header for one of --compression's.
std::string_view header_name(std::string_view codec);

}  // namespace tablepub::avro
