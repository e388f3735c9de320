#include "formats/parquet/chunk_encoder.h"

#include <arrow/util/bitmap_ops.h>
#include <parquet/column_page.h>
#include <parquet/column_writer.h>

#include "core/error.h"
#include "formats/codecs.h"
#include "formats/parquet/dictionary.h"
#include "formats/parquet/hybrid_coding.h"

namespace tablepub {
namespace {

using parquet::Encoding;
using Content = PageCompressor::Content;
using Runs = std::span<const arrow::ArrayData* const>;

constexpr size_t kLongestStatistic = 4096;
constexpr int64_t kPageRows = 32 << 10;
constexpr size_t kPageBytes = 256 << 10;  // It stays in the cache while it is compressed.

// Some rows of one run.
struct Part {
  const arrow::ArrayData* data;
  int64_t first;
  int64_t end;
};

class ChunkEncoder {
 public:
  ChunkEncoder(Runs runs, std::string_view codec, ColumnHistory& history,
               const std::shared_ptr<arrow::io::OutputStream>& sink)
      : runs_(runs),
        codec_(codec),
        history_(history),
        sink_(*sink),
        pages_(parquet::PageWriter::Open(sink, arrow_codec(codec), nullptr)) {
    for (const arrow::ArrayData* run : runs) index_.values += run->length;
    index_.data_offset = index_.offset = unwrap(sink_.Tell());
  }

  template <class Values>
  ChunkIndex encode() && {
    if (--history_.chunks_until_dictionary < 0) {
      if (Dictionary<Values> dictionary; dictionary.build(runs_, index_.values)) {
        write_coded(dictionary.page(), dictionary.size(), dictionary.codes());
        history_.chunks_until_dictionary = 0;
        return finish(dictionary.bounds);
      }
      // A small chunk has few repeats in any column, so it says nothing about the next.
      history_.chunks_until_dictionary = index_.values >= 4096 ? 7 : 0;
    }
    typename Values::Bounds bounds;
    Bytes scratch;
    for_each_page([&](std::span<const Part> parts, int64_t /*values*/) {
      const size_t values_at = page_.size();
      for (const Part& part : parts) append_plain(part, Values(*part.data, scratch), bounds);
      const Content fixed = sizeof(typename Values::Value) == 8 ? Content::kEightByteValues : Content::kOther;
      write_page(Encoding::PLAIN, std::is_same_v<Values, StringValues> ? Content::kText : fixed, values_at);
    });
    return finish(bounds);
  }

  ChunkIndex encode_booleans() && {
    FixedValues<uint8_t>::Bounds bounds;
    for_each_page([&](std::span<const Part> parts, int64_t values) {
      const size_t size = (values + 7) / 8;
      auto* bits = static_cast<uint8_t*>(std::memset(page_.room(size), 0, size));
      int64_t next = 0;
      for (const auto& [data, first, end] : parts) {
        const uint8_t* source = data->buffers[1]->data();
        if (!data->MayHaveNulls()) {
          arrow::internal::CopyBitmap(source, data->offset + first, end - first, bits, next);
          next += end - first;
          continue;
        }
        for_each_value(*data, first, end, [&](int64_t row) {
          bits[next / 8] |= static_cast<uint8_t>(static_cast<unsigned>(bit_at(source, data->offset + row)) << next % 8);
          ++next;
        });
      }
      const int64_t yes = arrow::internal::CountSetBits(bits, 0, values);
      if (yes > 0) bounds.add(1);
      if (yes < values) bounds.add(0);
      page_.resize(page_.size() + size);
      write_page(Encoding::PLAIN);
    });
    return finish(bounds);
  }

 private:
  template <class Values>
  void append_plain(const Part& part, const Values values, typename Values::Bounds& all_bounds) {
    // A local copy stays in registers while bytes are stored.
    auto bounds = std::move(all_bounds);
    char* out = page_.room(values.plain_size(part.first, part.end));
    if constexpr (std::is_floating_point_v<typename Values::Value>) {
      if (!part.data->MayHaveNulls()) {
        const std::span all(values.values + part.first, values.values + part.end);
        bounds.add_all(all);
        page_.append({reinterpret_cast<const char*>(all.data()), all.size_bytes()});
        all_bounds = bounds;
        return;
      }
    }
    for_each_value(*part.data, part.first, part.end, [&](int64_t row) {
      const auto value = values[row];
      out = Values::write_plain(out, value);
      bounds.add(value);
    });
    page_.end_at(out);
    all_bounds = std::move(bounds);
  }

  void write_coded(std::string_view dictionary, int64_t entries, std::span<const uint16_t> codes) {
    const int64_t size = pages_->WriteDictionaryPage(parquet::DictionaryPage(
        std::make_shared<arrow::Buffer>(dictionary), static_cast<int32_t>(entries), Encoding::PLAIN));
    index_.data_offset = unwrap(sink_.Tell());
    index_.uncompressed_size += size;
    const int width = std::max(1, static_cast<int>(std::bit_width(static_cast<uint64_t>(entries - 1))));
    coded_ = true;
    for_each_page([&](std::span<const Part> /*parts*/, int64_t values) {
      page_.append(std::string(1, static_cast<char>(width)));
      hybrid::append_values(page_, codes.first(values), width);
      codes = codes.subspan(values);
      write_page(Encoding::RLE_DICTIONARY);
    });
  }

  // How many rows from `first` on fit a page that holds `bytes` already. An empty page takes at least one.
  int64_t rows_that_fit(const arrow::ArrayData& run, int64_t first, size_t& bytes) const {
    const int64_t most = std::min(run.length - first, kPageRows - page_rows_);
    if (coded_ || !has_strings(*run.type)) return most;
    const int32_t* offsets = run.GetValues<int32_t>(1) + first;
    const int64_t limit = int64_t{offsets[0]} + static_cast<int64_t>(kPageBytes - bytes);
    const int64_t rows = std::min<int64_t>(most, std::lower_bound(offsets + 1, offsets + most, limit) - offsets);
    bytes += offsets[rows] - offsets[0];
    return rows;
  }

  // Starts each page with its definition levels, and calls fill(parts, values) to add the values and write it.
  void for_each_page(const auto& fill) {
    std::vector<Part> parts;
    size_t bytes = 0;
    const auto flush = [&] {
      fill(parts, start_page(parts));
      parts.clear();
      bytes = 0;
      page_rows_ = 0;
    };
    for (const arrow::ArrayData* run : runs_) {
      for (int64_t first = 0; first < run->length;) {
        const int64_t rows = rows_that_fit(*run, first, bytes);
        parts.push_back({run, first, first + rows});
        first += rows;
        page_rows_ += rows;
        if (page_rows_ == kPageRows || bytes >= kPageBytes) flush();
      }
    }
    if (!parts.empty()) flush();
  }

  // Returns the number of values that are not NULL.
  int64_t start_page(std::span<const Part> parts) {
    page_.resize(sizeof(uint32_t));
    int64_t values = page_rows_;
    if (std::ranges::any_of(parts, [](const Part& part) { return part.data->MayHaveNulls(); })) {
      // One bit-packed run of levels is the validity bitmap itself.
      const size_t size = (page_rows_ + 7) / 8;
      hybrid::append_varint(page_, (size << 1) | 1);
      auto* bits = static_cast<uint8_t*>(std::memset(page_.room(size), 0xFF, size));
      int64_t at = 0;
      for (const auto& [data, first, end] : parts) {
        if (data->MayHaveNulls())
          arrow::internal::CopyBitmap(data->buffers[0]->data(), data->offset + first, end - first, bits, at);
        at += end - first;
      }
      values = arrow::internal::CountSetBits(bits, 0, page_rows_);
      page_.resize(values == page_rows_ || values == 0 ? sizeof(uint32_t) : page_.size() + size);
    }
    if (values == page_rows_ || values == 0) hybrid::append_run(page_, values == 0 ? 0 : 1, page_rows_, 1);
    store(page_.data(), static_cast<uint32_t>(page_.size() - sizeof(uint32_t)));
    nulls_ += page_rows_ - values;
    return values;
  }

  void write_page(Encoding::type encoding, Content content = Content::kOther, size_t values_at = 0) {
    const auto size = static_cast<int64_t>(page_.size());
    packed_.clear();
    if (codec_ == "snappy") {
      history_.compressor.compress(page_.view(), content, values_at, packed_);
    } else {
      compress(codec_, page_.view(), packed_);
    }
    index_.uncompressed_size += pages_->WriteDataPage(
        parquet::DataPageV1(std::make_shared<arrow::Buffer>(packed_.view()), static_cast<int32_t>(page_rows_), encoding,
                            Encoding::RLE, Encoding::RLE, size));
    ++index_.data_pages[encoding];
  }

  ChunkIndex finish(auto& bounds) {
    index_.size = unwrap(sink_.Tell()) - index_.offset;
    index_.statistics.set_null_count(nulls_);
    if (nulls_ < index_.values) bounds.write(index_.statistics);
    index_.statistics.ApplyStatSizeLimits(kLongestStatistic);
    return std::move(index_);
  }

  Runs runs_;
  std::string_view codec_;
  ColumnHistory& history_;
  arrow::io::OutputStream& sink_;
  std::unique_ptr<parquet::PageWriter> pages_;
  ChunkIndex index_;
  Bytes page_;
  Bytes packed_;
  int64_t page_rows_ = 0;
  int64_t nulls_ = 0;
  bool coded_ = false;
};

}  // namespace

bool has_own_encoder(const arrow::DataType& type) {
  using Id = arrow::Type;
  switch (type.id()) {
    case Id::BOOL:
    case Id::INT32:
    case Id::DATE32:
    case Id::INT64:
    case Id::TIME64:
    case Id::FLOAT:
    case Id::DOUBLE:
    case Id::STRING:
    case Id::BINARY: return true;
    case Id::TIMESTAMP: return ticks_per_second(type) > 1;
    default: return false;
  }
}

ChunkIndex encode_chunk(Runs runs, std::string_view codec, ColumnHistory& history,
                        const std::shared_ptr<arrow::io::OutputStream>& sink) {
  using Id = arrow::Type;
  ChunkEncoder encoder(runs, codec, history, sink);
  switch (runs[0]->type->id()) {
    case Id::BOOL: return std::move(encoder).encode_booleans();
    case Id::INT32:
    case Id::DATE32: return std::move(encoder).encode<FixedValues<int32_t>>();
    case Id::FLOAT: return std::move(encoder).encode<FixedValues<float>>();
    case Id::DOUBLE: return std::move(encoder).encode<FixedValues<double>>();
    case Id::STRING:
    case Id::BINARY: return std::move(encoder).encode<StringValues>();
    default: return std::move(encoder).encode<FixedValues<int64_t>>();
  }
}

}  // namespace tablepub
