#include "formats/parquet/flat_decoder.h"

#include <arrow/util/bitmap_generate.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>

#include <algorithm>

#include "core/bytes.h"
#include "formats/parquet/hybrid_coding.h"
#include "formats/text/number.h"

namespace tablepub {
namespace {

using parquet::Encoding;

void require(bool holds) {
  if (!holds) throw parquet::ParquetException("a page contradicts its header");
}

// Values stored as `Stored` and held as `Held`, which differ only for decimals.
template <class Stored, class Held = Stored>
struct FixedCodec {
  using Value = Stored;

  static void read_plain(std::string_view& bytes, std::span<Value> values) {
    require(bytes.size() >= values.size_bytes());
    std::ranges::copy(bytes.substr(0, values.size_bytes()), reinterpret_cast<char*>(values.data()));
    bytes.remove_prefix(values.size_bytes());
  }

  void start(int64_t rows) { out.room(rows * sizeof(Held)); }

  void append(const Value* values, size_t rows) {
    std::copy_n(values, rows, reinterpret_cast<Held*>(out.room(rows * sizeof(Held))));
    out.resize(out.size() + rows * sizeof(Held));
  }

  void finish(arrow::BufferVector& buffers) { buffers.push_back(out.release()); }

  static constexpr Value kNull = 0;
  Bytes out;
};

struct StringCodec {
  using Value = std::string_view;

  static void read_plain(std::string_view& bytes, std::span<Value> values) {
    const char* at = bytes.data();
    const char* const end = at + bytes.size();
    for (Value& value : values) {
      require(end - at >= 4 && load<uint32_t>(at) <= end - at - 4);
      value = {at + 4, load<uint32_t>(at)};
      at = value.data() + value.size();
    }
    bytes = {at, end};
  }

  void start(int64_t rows) {
    offsets.room((rows + 1) * sizeof(int32_t));
    offsets.append({"\0\0\0\0", sizeof(int32_t)});
    text.room(last_size + last_size / 8);
  }

  void append(const Value* values, size_t rows) {
    size_t size = 0;
    for (size_t i = 0; i < rows; ++i) size += values[i].size();
    if (text.size() + size > INT32_MAX)
      throw parquet::ParquetException("a few thousand rows hold more than 2 GB of text");
    char* out = text.room(size);
    const char* const start = text.data();
    auto* ends = reinterpret_cast<int32_t*>(offsets.room(rows * sizeof(int32_t)));
    for (size_t i = 0; i < rows; ++i) {
      const Value value = values[i];
      copy_loosely(out, value.data(), value.size());
      out += value.size();
      ends[i] = static_cast<int32_t>(out - start);
    }
    text.end_at(out);
    offsets.resize(offsets.size() + rows * sizeof(int32_t));
  }

  void finish(arrow::BufferVector& buffers) {
    last_size = text.size();
    buffers.push_back(offsets.release());
    buffers.push_back(text.release());
  }

  static constexpr std::array<char, kSlack> kNothing{};
  static constexpr Value kNull{kNothing.data(), 0};
  Bytes offsets;
  Bytes text;
  size_t last_size = 0;
};

template <class Codec>
class FlatDecoder : public ColumnDecoder {
 public:
  FlatDecoder(parquet::ParquetFileReader& file, int leaf, Type type)
      : file_(file),
        leaf_(leaf),
        type_(std::move(type)),
        optional_(file.metadata()->schema()->Column(leaf)->max_definition_level() > 0) {}

  ColumnData next(int64_t rows) override {
    codec_.start(rows);
    valid_.resize(rows);
    int64_t done = 0;
    int64_t nulls = 0;
    while (done < rows && (page_rows_ > 0 || next_page())) {
      const int64_t count = std::min({rows - done, page_rows_, kTile});
      nulls += decode_tile(reinterpret_cast<uint8_t*>(valid_.data()) + done, count);
      page_rows_ -= count;
      done += count;
    }
    arrow::BufferVector buffers(1);
    if (nulls > 0) {
      buffers[0] = allocate((done + 7) / 8);
      arrow::internal::GenerateBitsUnrolled(buffers[0]->mutable_data(), 0, done,
                                            [flag = valid_.data()]() mutable { return *flag++ != 0; });
    }
    codec_.finish(buffers);
    return arrow::ArrayData::Make(type_, done, std::move(buffers), nulls);
  }

 private:
  using Value = typename Codec::Value;
  static constexpr int64_t kTile = 512;

  // Returns the number of NULLs.
  size_t decode_tile(uint8_t* valid, size_t rows) {
    std::array<uint32_t, kTile> numbers;
    size_t count = rows;
    if (!optional_ || levels_.skip_run(1, rows)) {
      std::memset(valid, 1, rows);
    } else {
      require(levels_.read({numbers.data(), rows}));
      count = 0;
      for (size_t i = 0; i < rows; ++i) count += valid[i] = numbers[i] != 0 ? 1 : 0;
    }

    // Place 0 stands for NULL, so that NULLs are filled in without a branch.
    static thread_local std::array<Value, kTile + 1> dense;
    dense[0] = Codec::kNull;
    Value* values = dense.data() + 1;
    if (coded_) {
      require(codes_.read({numbers.data(), count}));
      const Value* dictionary = dictionary_.data();
      const size_t entries = dictionary_.size();
      for (size_t i = 0; i < count; ++i) {
        require(numbers[i] < entries);
        values[i] = dictionary[numbers[i]];
      }
    } else {
      Codec::read_plain(plain_, {values, count});
    }
    // From the back, no value is overwritten before it has moved.
    for (size_t i = count < rows ? rows : 0, from = count; i-- > 0; from -= valid[i])
      values[i] = values[static_cast<ptrdiff_t>(from * valid[i]) - 1];
    codec_.append(values, rows);
    return rows - count;
  }

  bool next_page() {
    while (true) {
      page_ = pages_ ? pages_->NextPage() : nullptr;
      if (!page_) {
        if (group_ == file_.metadata()->num_row_groups()) return false;
        require(group_rows_ == 0);
        const auto group = file_.RowGroup(group_++);
        group_rows_ = group->metadata()->num_rows();
        if (group_rows_ > 0) pages_ = group->GetColumnPageReader(leaf_);
        dictionary_.clear();
      } else if (page_->type() == parquet::PageType::DICTIONARY_PAGE) {
        read_dictionary(static_cast<const parquet::DictionaryPage&>(*page_));
      } else if (page_->type() != parquet::PageType::INDEX_PAGE) {
        start_page(static_cast<const parquet::DataPage&>(*page_));
        if (page_rows_ > 0) return true;
      }
    }
  }

  // A copy has slack, and outlives the reader's buffer.
  static std::string_view keep(const parquet::Page& page, Bytes& copy) {
    copy.clear();
    copy.append(std::string_view(*page.buffer()));
    return copy.view();
  }

  void read_dictionary(const parquet::DictionaryPage& page) {
    std::string_view bytes = keep(page, dictionary_bytes_);
    require(page.num_values() >= 0 && page.num_values() <= page.size());
    dictionary_.resize(page.num_values());
    Codec::read_plain(bytes, dictionary_);
  }

  void start_page(const parquet::DataPage& page) {
    const bool has_slack = std::cmp_greater_equal(page.buffer()->capacity(), page.buffer()->size() + kSlack);
    std::string_view bytes = has_slack ? std::string_view(*page.buffer()) : keep(page, page_bytes_);
    size_t level_bytes = 0;
    if (page.type() == parquet::PageType::DATA_PAGE_V2) {
      const auto& second = static_cast<const parquet::DataPageV2&>(page);
      require(std::cmp_less_equal(static_cast<uint32_t>(second.repetition_levels_byte_length()), bytes.size()));
      bytes.remove_prefix(second.repetition_levels_byte_length());
      level_bytes = second.definition_levels_byte_length();
    } else if (optional_) {
      require(bytes.size() >= 4 &&
              static_cast<const parquet::DataPageV1&>(page).definition_level_encoding() == Encoding::RLE);
      level_bytes = load<uint32_t>(bytes.data());
      bytes.remove_prefix(4);
    }
    require(level_bytes <= bytes.size() && page.num_values() >= 0 && page.num_values() <= group_rows_);
    levels_ = hybrid::Reader(bytes.substr(0, level_bytes), 1);
    plain_ = bytes.substr(level_bytes);
    coded_ = page.encoding() == Encoding::RLE_DICTIONARY || page.encoding() == Encoding::PLAIN_DICTIONARY;
    require(coded_ ? plain_.empty() || static_cast<uint8_t>(plain_[0]) <= 32 : page.encoding() == Encoding::PLAIN);
    codes_ = coded_ && !plain_.empty() ? hybrid::Reader(plain_.substr(1), plain_[0]) : hybrid::Reader();
    page_rows_ = page.num_values();
    group_rows_ -= page_rows_;
  }

  parquet::ParquetFileReader& file_;
  int leaf_;
  Type type_;
  bool optional_;
  Codec codec_;
  Bytes valid_;

  int group_ = 0;
  int64_t group_rows_ = 0;  // Not yet in a page.
  std::unique_ptr<parquet::PageReader> pages_;
  Bytes dictionary_bytes_;
  std::vector<Value> dictionary_;

  std::shared_ptr<parquet::Page> page_;
  Bytes page_bytes_;
  int64_t page_rows_ = 0;
  hybrid::Reader levels_;
  bool coded_ = false;
  hybrid::Reader codes_;
  std::string_view plain_;
};

bool has_usual_encodings(const parquet::FileMetaData& metadata, int leaf) {
  const auto usual = [](Encoding::type encoding) {
    return encoding == Encoding::PLAIN || encoding == Encoding::RLE || encoding == Encoding::RLE_DICTIONARY ||
           encoding == Encoding::PLAIN_DICTIONARY;
  };
  for (int group = 0; group < metadata.num_row_groups(); ++group) {
    const auto chunk = metadata.RowGroup(group)->ColumnChunk(leaf);
    if (chunk->encodings().empty() || !std::ranges::all_of(chunk->encodings(), usual)) return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<ColumnDecoder> make_flat_decoder(parquet::ParquetFileReader& file, int leaf, const Type& type) {
  using Id = arrow::Type;
  if (!has_usual_encodings(*file.metadata(), leaf)) return nullptr;
  const auto make = [&]<class Codec>() { return std::make_unique<FlatDecoder<Codec>>(file, leaf, type); };
  const Id::type id = type->id();
  switch (file.metadata()->schema()->Column(leaf)->physical_type()) {
    case parquet::Type::INT32:
      if (id == Id::DECIMAL128) return make.operator()<FixedCodec<int32_t, Int128>>();
      if (id != Id::INT32 && id != Id::DATE32) return nullptr;
      [[fallthrough]];
    case parquet::Type::FLOAT: return make.operator()<FixedCodec<uint32_t>>();
    case parquet::Type::INT64:
      if (id == Id::DECIMAL128) return make.operator()<FixedCodec<int64_t, Int128>>();
      if (id != Id::INT64 && id != Id::TIMESTAMP) return nullptr;
      [[fallthrough]];
    case parquet::Type::DOUBLE: return make.operator()<FixedCodec<uint64_t>>();
    case parquet::Type::BYTE_ARRAY: return has_strings(*type) ? make.operator()<StringCodec>() : nullptr;
    default: return nullptr;
  }
}

}  // namespace tablepub
