#pragma once

#include <algorithm>
#include <functional>

#include "formats/format.h"

// What the formats that store typed values share: Parquet, ORC and Avro.
namespace tablepub {

// Arrow has several layouts for one kind of value. The rest of tablepub knows one of each.
Type plain_type(const Type& type);

// A file cannot tell how large its rows are once decoded, so each batch's size comes from the one before.
class BatchSizer {
 public:
  explicit BatchSizer(const FileRequest& request)
      : bytes_(std::max(request.batch_bytes, std::min<int64_t>(std::ssize(request.items) << 13, 8 << 20))) {}

  int64_t bytes() const { return bytes_; }
  int64_t rows() const { return rows_; }
  void learn(const Rows& rows) {
    rows_ = std::clamp<int64_t>(bytes_ * rows.count / (rows.bytes() + 1), 1, std::min<int64_t>(rows_ * 16, 1 << 16));
  }

 private:
  int64_t bytes_;
  int64_t rows_ = 64;
};

// For FileReader::read. `decode` gives the file's next rows, with a column for each item of the request, or nothing at
// the end. One thread at a time calls it; the workers check and convert the values.
std::function<Work()> read_stored(const InputFile& file, FileRequest request, Consumer consume, Context& context,
                                  std::function<std::optional<Batch>()> decode);

[[noreturn]] inline void refuse_distant_nanos(const std::string& file) {
  fail("{} has both nanoseconds and times outside the years 1678 to 2261. No type holds both.", file);
}

// A table's columns in the types that a format has.
class StoredTypes {
 public:
  // `stored` is asked about each type that is no list or struct. Whatever it turns into text is spelled as in CSV.
  StoredTypes(const Columns& columns, std::string_view format, Type (*stored)(const Type&));

  const Columns& columns() const { return columns_; }
  const std::vector<std::string>& notes() const { return notes_; }
  Rows convert(Rows rows) const;

 private:
  Columns columns_;
  std::vector<std::string> notes_;
};

}  // namespace tablepub
