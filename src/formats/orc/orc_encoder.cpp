#include "formats/orc/orc_encoder.h"

#include <arrow/io/memory.h>

#include <algorithm>

#include "core/bytes.h"
#include "core/text.h"
#include "formats/orc/orc_footer.h"
#include "formats/orc/orc_stream.h"
#include "formats/stored.h"
#include "formats/text/column_formatter.h"

namespace tablepub {
namespace {

using Id = arrow::Type;

constexpr const char* kLastSecond = "ORC cannot hold a fraction of the last second of 1969. Use another format.";

Type orc_type(const Type& type) {
  switch (type->id()) {
    case Id::UINT8: return arrow::int16();
    case Id::UINT16: return arrow::int32();
    case Id::UINT32:
    case Id::DURATION: return arrow::int64();
    case Id::UINT64: return arrow::decimal128(20, 0);
    case Id::FIXED_SIZE_BINARY: return arrow::binary();
    case Id::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
      return decimal.scale() >= 0 && decimal.scale() <= decimal.precision() ? type : arrow::utf8();
    }
    case Id::BOOL:
    case Id::INT8:
    case Id::INT16:
    case Id::INT32:
    case Id::INT64:
    case Id::FLOAT:
    case Id::DOUBLE:
    case Id::DATE32:
    case Id::TIMESTAMP:
    case Id::BINARY:
    case Id::MAP: return type;
    default: return arrow::utf8();
  }
}

std::unique_ptr<orc::Type> describe(const arrow::DataType& type) {
  static const std::map<Id::type, orc::TypeKind> kSimple = {
      {Id::BOOL, orc::BOOLEAN},  {Id::INT8, orc::BYTE},    {Id::INT16, orc::SHORT}, {Id::INT32, orc::INT},
      {Id::INT64, orc::LONG},    {Id::FLOAT, orc::FLOAT},  {Id::DATE32, orc::DATE}, {Id::DOUBLE, orc::DOUBLE},
      {Id::STRING, orc::STRING}, {Id::BINARY, orc::BINARY}};
  switch (type.id()) {
    case Id::TIMESTAMP: return orc::createPrimitiveType(is_zoned(type) ? orc::TIMESTAMP_INSTANT : orc::TIMESTAMP);
    case Id::LIST: return orc::createListType(describe(*type.field(0)->type()));
    case Id::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return orc::createMapType(describe(*map.key_type()), describe(*map.item_type()));
    }
    case Id::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return orc::createDecimalType(decimal.precision(), decimal.scale());
    }
    case Id::STRUCT: {
      auto record = orc::createStructType();
      for (const auto& field : type.fields()) record->addStructField(field->name(), describe(*field->type()));
      return record;
    }
    default: return orc::createPrimitiveType(kSimple.at(type.id()));
  }
}

// The format stores such a time as the same fraction of the second after.
bool is_in_last_second(int64_t ticks, int64_t per_second) {
  return ticks < 0 && ticks > -per_second && (ticks + per_second) * 1000 >= per_second;
}

// Copies some values of a column into the library's vectors.
class Filler {
 public:
  Filler(const arrow::ArrayData& data, int64_t first, int64_t count, orc::ColumnVectorBatch& out)
      : data_(data), first_(first), count_(count), out_(out) {}

  // `present` has a flag for each value of the struct around this column.
  void fill(const char* present = nullptr) const {
    out_.resize(count_);
    out_.numElements = count_;
    const Validity valid(data_);
    out_.hasNulls = !valid.all() || present != nullptr;
    char* flags = out_.notNull.data();
    std::fill_n(flags, count_, 1);
    for (int64_t i = 0; out_.hasNulls && i < count_; ++i)
      flags[i] = valid[first_ + i] && (present == nullptr || present[i] != 0) ? 1 : 0;
    switch (data_.type->id()) {
      case Id::INT8: return copy<int8_t>(as<orc::LongVectorBatch>().data);
      case Id::INT16: return copy<int16_t>(as<orc::LongVectorBatch>().data);
      case Id::INT32:
      case Id::DATE32: return copy<int32_t>(as<orc::LongVectorBatch>().data);
      case Id::INT64: return copy<int64_t>(as<orc::LongVectorBatch>().data);
      case Id::FLOAT: return copy<float>(as<orc::DoubleVectorBatch>().data);
      case Id::DOUBLE: return copy<double>(as<orc::DoubleVectorBatch>().data);
      case Id::BOOL: return fill_booleans();
      case Id::TIMESTAMP: return fill_timestamps();
      case Id::DECIMAL128: return fill_decimals();
      case Id::STRUCT: return fill_struct();
      case Id::LIST:
      case Id::MAP: return fill_items();
      default: return fill_strings();
    }
  }

 private:
  template <class Batch>
  Batch& as() const {
    return static_cast<Batch&>(out_);
  }
  bool has_value(int64_t i) const { return !out_.hasNulls || out_.notNull[i] != 0; }

  template <class T>
  void copy(auto& to) const {
    std::copy_n(data_.GetValues<T>(1) + first_, count_, to.data());
  }

  void fill_booleans() const {
    int64_t* to = as<orc::LongVectorBatch>().data.data();
    for (int64_t i = 0; i < count_; ++i) to[i] = bit_at(data_.buffers[1]->data(), data_.offset + first_ + i) ? 1 : 0;
  }

  void fill_strings() const {
    const Strings strings(data_);
    char** starts = as<orc::StringVectorBatch>().data.data();
    int64_t* lengths = as<orc::StringVectorBatch>().length.data();
    for (int64_t i = 0; i < count_; ++i) {
      const std::string_view text = strings[first_ + i];
      starts[i] = const_cast<char*>(text.empty() ? "" : text.data());
      lengths[i] = std::ssize(text);
    }
  }

  void fill_timestamps() const {
    const int64_t per_second = ticks_per_second(*data_.type);
    const int64_t* ticks = data_.GetValues<int64_t>(1) + first_;
    auto& batch = as<orc::TimestampVectorBatch>();
    for (int64_t i = 0; i < count_; ++i) {
      if (is_in_last_second(ticks[i], per_second) && has_value(i)) fail("{}", kLastSecond);
      const int64_t part = ticks[i] % per_second;
      batch.data[i] = floor_divide(ticks[i], per_second);
      batch.nanoseconds[i] = (part < 0 ? part + per_second : part) * (kNanosPerSecond / per_second);
    }
  }

  void fill_decimals() const {
    const char* words = data_.GetValues<char>(1, (data_.offset + first_) * 16);
    auto* small = dynamic_cast<orc::Decimal64VectorBatch*>(&out_);
    for (int64_t i = 0; i < count_; ++i, words += 16) {
      if (small != nullptr) {
        small->values[i] = load<int64_t>(words);
      } else {
        as<orc::Decimal128VectorBatch>().values[i] = {load<int64_t>(words + 8), load<uint64_t>(words)};
      }
    }
  }

  void fill_struct() const {
    for (size_t i = 0; i < data_.child_data.size(); ++i) {
      Filler(*data_.child_data[i], data_.offset + first_, count_, *as<orc::StructVectorBatch>().fields[i])
          .fill(out_.hasNulls ? out_.notNull.data() : nullptr);
    }
  }

  void fill_items() const {
    const int32_t* offsets = data_.GetValues<int32_t>(1) + first_;
    const int64_t items = offsets[count_] - offsets[0];
    const bool is_list = data_.type->id() == Id::LIST;
    int64_t* to = (is_list ? as<orc::ListVectorBatch>().offsets : as<orc::MapVectorBatch>().offsets).data();
    for (int64_t i = 0; i <= count_; ++i) {
      to[i] = offsets[i] - offsets[0];
      // Arrow allows this, and the library would give those items to the next list.
      if (i > 0 && !has_value(i - 1) && to[i] > to[i - 1]) fail("a NULL list has items, which ORC cannot hold.");
    }
    const arrow::ArrayData& item = *data_.child_data[0];
    if (is_list) return Filler(item, offsets[0], items, *as<orc::ListVectorBatch>().elements).fill();
    Filler(*item.child_data[0], item.offset + offsets[0], items, *as<orc::MapVectorBatch>().keys).fill();
    Filler(*item.child_data[1], item.offset + offsets[0], items, *as<orc::MapVectorBatch>().elements).fill();
  }

  const arrow::ArrayData& data_;
  int64_t first_;
  int64_t count_;
  orc::ColumnVectorBatch& out_;
};

class MemoryOutput : public orc::OutputStream {
 public:
  uint64_t getLength() const override { return bytes.size(); }
  uint64_t getNaturalWriteSize() const override { return 128 << 10; }
  const std::string& getName() const override { return name_; }
  void write(const void* data, size_t size) override { bytes.append({static_cast<const char*>(data), size}); }
  void close() override {}

  Bytes bytes;

 private:
  std::string name_ = "the output";
};

class OrcEncoder : public Encoder {
 public:
  OrcEncoder(const Columns& columns, const std::string& codec)
      : types_(columns, "ORC", orc_type), schema_(orc::createStructType()) {
    for (const Column& column : types_.columns()) {
      auto type = describe(*column.type);
      if (!column.comment.empty()) type->setAttribute("comment", column.comment);
      schema_->addStructField(column.name, std::move(type));
    }
    schema_->getMaximumColumnId();  // Numbers the columns, before threads share them.
    static const std::map<std::string, orc::CompressionKind> kCodecs = {{"none", orc::CompressionKind_NONE},
                                                                        {"snappy", orc::CompressionKind_SNAPPY},
                                                                        {"gzip", orc::CompressionKind_ZLIB},
                                                                        {"zstd", orc::CompressionKind_ZSTD},
                                                                        {"lz4", orc::CompressionKind_LZ4}};
    // Each of a column's streams takes several such blocks, however little it holds.
    const uint64_t block =
        std::clamp<uint64_t>(std::bit_floor((4U << 20) / (schema_->getMaximumColumnId() + 1)), 1 << 10, 64 << 10);
    options_.setCompression(kCodecs.at(codec)).setStripeSize(UINT32_MAX).setTimezoneName("GMT");
    options_.setCompressionBlockSize(block).setMemoryBlockSize(block).setOutputBufferCapacity(block);
  }

  int64_t piece_bytes() const override { return 32 << 20; }
  std::string head() const override { return std::string(kOrcMagic); }
  std::vector<std::string> notes() const override { return types_.notes(); }

  void check_values(Batch& batch, std::span<const size_t> columns) const override {
    for (size_t i = 0; i < columns.size(); ++i) {
      const arrow::ArrayData& data = *batch.rows.columns[columns[i]];
      if (data.type->id() != Id::TIMESTAMP) continue;
      const int64_t per_second = ticks_per_second(*data.type);
      for (int64_t row = 0; row < batch.rows.count; ++row) {
        if (is_in_last_second(data.GetValues<int64_t>(1)[row], per_second) && Validity(data)[row])
          batch.reject(row, types_.columns()[i].name, value_text(data, row), kLastSecond);
      }
    }
  }

  Piece encode(std::span<const Rows> runs) const override {
    constexpr int64_t kTile = 1024;
    MemoryOutput output;
    const auto writer = orc::createWriter(*schema_, &output, options_);
    const auto batch = writer->createRowBatch(1);
    for (const Rows& run : runs) {
      const Rows rows = types_.convert(run);
      const auto record =
          arrow::ArrayData::Make(arrow::struct_(arrow::FieldVector()), rows.count, {nullptr}, rows.columns, 0);
      for (int64_t first = 0; first < rows.count; first += kTile) {
        Filler(*record, first, std::min(kTile, rows.count - first), *batch).fill();
        writer->add(*batch);
      }
    }
    writer->close();
    const auto file = output.bytes.release();
    const auto reader = orc::createReader(
        std::make_unique<OrcInput>(std::make_shared<arrow::io::BufferReader>(file), file->size(), output.getName()),
        {});
    const size_t statistics = reader->getStripeStatisticsLength();
    const size_t end =
        file->size() - 1 - reader->getFilePostscriptLength() - reader->getFileFooterLength() - statistics;
    return {.bytes = arrow::SliceBuffer(file, kOrcMagic.size(), end - kOrcMagic.size()),
            .rows = count_rows(runs),
            .index =
                OrcPart{reader->getSerializedFileTail(), std::string(std::string_view(*file).substr(end, statistics))}};
  }

  std::string tail(std::span<const std::any> indexes) const override {
    if (indexes.empty()) return tail(std::array{encode({}).index});
    std::vector<const OrcPart*> parts;
    for (const std::any& index : indexes) parts.push_back(std::any_cast<OrcPart>(&index));
    return orc_tail(parts);
  }

 private:
  StoredTypes types_;
  std::unique_ptr<orc::Type> schema_;
  orc::WriterOptions options_;
};

}  // namespace

std::unique_ptr<Encoder> make_orc_encoder(const Columns& columns, const WriteOptions& options,
                                          const FormatChoice& choice) {
  return std::make_unique<OrcEncoder>(columns, choice.format->codec(options));
}

}  // namespace tablepub
