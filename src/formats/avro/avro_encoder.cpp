#include "formats/avro/avro_encoder.h"

#include <arrow/type_traits.h>

#include <algorithm>
#include <bit>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/text.h"
#include "formats/avro/avro_input.h"
#include "formats/avro/avro_schema.h"
#include "formats/codecs.h"
#include "formats/stored.h"

namespace tablepub {
namespace {

using Id = arrow::Type;

constexpr size_t kBlockBytes = 256 << 10;
constexpr size_t kLongestNumber = 10;

Type avro_type(const Type& type) {
  using arrow::TimeUnit;
  switch (type->id()) {
    case Id::INT8:
    case Id::INT16:
    case Id::UINT8:
    case Id::UINT16: return arrow::int32();
    case Id::UINT32:
    case Id::DURATION: return arrow::int64();
    case Id::UINT64: return arrow::decimal128(20, 0);
    case Id::TIME32: return arrow::time32(TimeUnit::MILLI);
    case Id::TIME64: return ticks_per_second(*type) == 1'000'000 ? type : arrow::utf8();
    case Id::TIMESTAMP:
      return timestamp_type(std::max(static_cast<const arrow::TimestampType&>(*type).unit(), TimeUnit::MILLI),
                            is_zoned(*type));
    case Id::MAP: return arrow::map(arrow::utf8(), static_cast<const arrow::MapType&>(*type).item_type());
    case Id::DECIMAL128:
    case Id::DECIMAL256: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
      return decimal.scale() >= 0 && decimal.scale() <= decimal.precision() ? type : arrow::utf8();
    }
    case Id::NA:
    case Id::BOOL:
    case Id::INT32:
    case Id::INT64:
    case Id::FLOAT:
    case Id::DOUBLE:
    case Id::DATE32:
    case Id::BINARY:
    case Id::FIXED_SIZE_BINARY: return type;
    default: return arrow::utf8();
  }
}

char* put_number(char* out, int64_t value) {
  uint64_t bits = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7) *out++ = static_cast<char>(bits | 0x80);
  *out = static_cast<char>(bits);
  return out + 1;
}

void add_number(Bytes& out, int64_t value) { out.end_at(put_number(out.room(kLongestNumber), value)); }

void add_sized(Bytes& out, std::string_view bytes) {
  char* to = put_number(out.room(kLongestNumber + bytes.size()), std::ssize(bytes));
  out.end_at(std::ranges::copy(bytes, to).out);
}

// Writes one column's values, each as a union with null.
class ValueWriter {
 public:
  explicit ValueWriter(const arrow::ArrayData& data)
      : data_(data),
        id_(data.type->id()),
        valid_(data),
        width_(std::max(0, data.type->byte_width())),
        values_(data.buffers.size() > 1 ? data.GetValues<char>(1, data.offset * width_) : nullptr) {
    for (const ColumnData& child : data.child_data) children_.emplace_back(*child);
  }

  void write(int64_t row, Bytes& out) const {
    char* to = out.room(2 * kLongestNumber + width_);
    if (!valid_[row] || id_ == Id::NA) return out.end_at(put_number(to, 0));
    to = put_number(to, 1);
    const char* value = values_ + row * width_;
    switch (id_) {
      case Id::BOOL: *to++ = bit_at(data_.buffers[1]->data(), data_.offset + row) ? 1 : 0; break;
      case Id::INT32:
      case Id::DATE32:
      case Id::TIME32: to = put_number(to, load<int32_t>(value)); break;
      case Id::INT64:
      case Id::TIME64:
      case Id::TIMESTAMP: to = put_number(to, load<int64_t>(value)); break;
      case Id::DOUBLE: to = std::copy_n(value, sizeof(double), to); break;
      case Id::FLOAT:
      case Id::FIXED_SIZE_BINARY: to = std::copy_n(value, width_, to); break;
      case Id::DECIMAL128:
      case Id::DECIMAL256: to = put_decimal(to, value); break;
      case Id::STRING:
      case Id::BINARY: out.end_at(to); return add_sized(out, Strings(data_)[row]);
      default: out.end_at(to); return write_nested(row, out);
    }
    out.end_at(to);
  }

 private:
  // Big-endian, without the bytes that only repeat the sign.
  char* put_decimal(char* to, const char* value) const {
    int64_t size = width_;
    while (size > 1 && static_cast<int8_t>(value[size - 1]) == static_cast<int8_t>(value[size - 2]) >> 7) --size;
    return std::reverse_copy(value, value + size, put_number(to, size));
  }

  void write_nested(int64_t row, Bytes& out) const {
    if (id_ == Id::STRUCT) {
      for (const ValueWriter& child : children_) child.write(data_.offset + row, out);
      return;
    }
    const int32_t* offsets = data_.GetValues<int32_t>(1) + row;
    const ValueWriter& item = children_[0];
    if (offsets[1] > offsets[0]) add_number(out, offsets[1] - offsets[0]);
    for (int64_t i = offsets[0]; i < offsets[1]; ++i) {
      if (id_ == Id::LIST) {
        item.write(i, out);
      } else {
        add_sized(out, Strings(item.children_[0].data_)[item.data_.offset + i]);
        item.children_[1].write(item.data_.offset + i, out);
      }
    }
    add_number(out, 0);
  }

  const arrow::ArrayData& data_;
  Id::type id_;
  Validity valid_;
  int64_t width_;
  const char* values_;
  std::vector<ValueWriter> children_;
};

class AvroEncoder : public Encoder {
 public:
  AvroEncoder(const Columns& columns, std::string codec)
      : types_(columns, "Avro", avro_type), codec_(std::move(codec)) {
    Bytes head;
    head.append(avro::kMagic);
    add_number(head, 2);
    add_sized(head, "avro.schema");
    add_sized(head, avro::write_schema(types_.columns(), renamed_));
    add_sized(head, "avro.codec");
    add_sized(head, avro::header_name(codec_));
    add_number(head, 0);
    // With a marker that follows from the header, a later job can add blocks without reading the old ones.
    const XXH128_hash_t hash = XXH3_128bits(head.data(), head.size());
    sync_.assign(reinterpret_cast<const char*>(&hash), avro::kSyncSize);
    head_ = std::string(head.view()) + sync_;
  }

  int64_t piece_bytes() const override { return 0; }
  std::string head() const override { return head_; }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = types_.notes();
    if (!renamed_.empty())
      notes.push_back(fmt::format("Avro's names have only letters, digits and underscores, so other programs see {}.",
                                  list_some(renamed_)));
    return notes;
  }

  Piece encode(std::span<const Rows> runs) const override {
    Bytes out;
    Bytes block;
    block.room(kBlockBytes * 9 / 8);
    int64_t in_block = 0;
    for (const Rows& run : runs) {
      const Rows rows = types_.convert(run);
      std::vector<ValueWriter> writers;
      for (const ColumnData& column : rows.columns) writers.emplace_back(*column);
      for (int64_t row = 0; row < rows.count; ++row) {
        for (const ValueWriter& writer : writers) writer.write(row, block);
        ++in_block;
        if (block.size() >= kBlockBytes) end_block(std::exchange(in_block, 0), block, out);
      }
    }
    end_block(in_block, block, out);
    return {.bytes = out.release(), .rows = count_rows(runs)};
  }

  std::optional<Joint> joint(const InputFile& existing) const override {
    const auto file = existing.open();
    const auto has_at = [&](int64_t at, const std::string& bytes) {
      return unwrap(file->ReadAt(at, std::ssize(bytes)), existing.name)->ToString() == bytes;
    };
    if (!has_at(0, head_) || !has_at(existing.size - std::ssize(sync_), sync_)) return std::nullopt;
    return Joint{existing.size};
  }

 private:
  void end_block(int64_t rows, Bytes& block, Bytes& out) const {
    if (rows == 0) return;
    Bytes packed;
    compress(codec_ == "gzip" ? "deflate" : codec_, block.view(), packed);
    if (codec_ == "snappy") {
      const uint32_t crc = std::byteswap(crc_of(block.view()));
      packed.append({reinterpret_cast<const char*>(&crc), sizeof crc});
    }
    add_number(out, rows);
    add_sized(out, packed.view());
    out.append(sync_);
    block.clear();
  }

  StoredTypes types_;
  std::string codec_;
  std::vector<std::string> renamed_;
  std::string sync_;
  std::string head_;
};

}  // namespace

std::unique_ptr<Encoder> make_avro_encoder(const Columns& columns, const WriteOptions& options,
                                           const FormatChoice& choice) {
  return std::make_unique<AvroEncoder>(columns, choice.format->codec(options));
}

}  // namespace tablepub
