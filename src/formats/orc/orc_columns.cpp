#include "formats/orc/orc_columns.h"

#include <arrow/array/builder_base.h>
#include <arrow/util/bitmap_builders.h>

#include <algorithm>
#include <orc/Exceptions.hh>

#include "core/bytes.h"
#include "core/error.h"
#include "formats/limits.h"
#include "formats/text/moment.h"
#include "formats/text/number.h"

namespace tablepub {
namespace {

using Buffer = std::shared_ptr<arrow::Buffer>;
using Vector = orc::ColumnVectorBatch;

constexpr int64_t kFirstGregorianDay = -141'427;  // 15 October 1582.

// The Gregorian day that has the name of this Julian one.
int64_t same_date(int64_t days) {
  if (days >= kFirstGregorianDay || days < INT32_MIN) return days;
  constexpr int64_t kMarchOfYearZero = -719'470;
  const int64_t century = floor_divide(days - kMarchOfYearZero, 36'525);
  return days + 2 - century + floor_divide(century, 4);
}

bool has_value(const Vector& batch, size_t row) { return !batch.hasNulls || batch.notNull.data()[row] != 0; }

// What stands in the place of a NULL is not defined.
template <class T>
Buffer values_of(const Vector& batch, const auto& value) {
  const auto buffer = allocate(batch.numElements * sizeof(T));
  auto* out = buffer->mutable_data_as<T>();
  for (size_t row = 0; row < batch.numElements; ++row)
    out[row] = has_value(batch, row) ? static_cast<T>(value(row)) : T{};
  return buffer;
}

Buffer bits_of(const void* flags, size_t count) {
  return unwrap(arrow::internal::BytesToBits({static_cast<const uint8_t*>(flags), count}));
}

template <class T>
Buffer offsets_of(const Vector& batch) {
  const int64_t* offsets = static_cast<const T&>(batch).offsets.data();
  if (offsets[batch.numElements] > INT32_MAX || !std::is_sorted(offsets, offsets + batch.numElements + 1))
    throw orc::ParseError("a list's length is not valid");
  return arrow::Buffer::FromVector(std::vector<int32_t>(offsets, offsets + batch.numElements + 1));
}

void add_strings(const orc::StringVectorBatch& batch, arrow::BufferVector& buffers) {
  int64_t end = 0;
  std::vector<int32_t> offsets(batch.numElements + 1);
  for (size_t row = 0; row < batch.numElements; ++row) {
    const int64_t length = has_value(batch, row) ? batch.length.data()[row] : 0;
    if (length < 0 || length > INT32_MAX - end) throw orc::ParseError("a text's length is not valid");
    end += length;
    offsets[row + 1] = static_cast<int32_t>(end);
  }
  const auto text = allocate(end);
  for (size_t row = 0; row < batch.numElements; ++row) {
    if (const size_t size = offsets[row + 1] - offsets[row])
      std::memcpy(text->mutable_data() + offsets[row], batch.data.data()[row], size);
  }
  buffers.insert(buffers.end(), {arrow::Buffer::FromVector(std::move(offsets)), text});
}

Buffer decimals_of(const Vector& batch, int precision) {
  Int128 limit = 1;
  for (int i = 0; i < precision; ++i) limit *= 10;
  const auto* small = dynamic_cast<const orc::Decimal64VectorBatch*>(&batch);
  return values_of<Int128>(batch, [&](size_t row) {
    const orc::Int128 own = small != nullptr ? orc::Int128(small->values.data()[row])
                                             : static_cast<const orc::Decimal128VectorBatch&>(batch).values.data()[row];
    const Int128 value = (Int128{own.getHighBits()} << 64) | own.getLowBits();
    if (value >= limit || value <= -limit) throw orc::ParseError("a decimal has more digits than its type");
    return value;
  });
}

}  // namespace

Type OrcColumns::type_of(const orc::Type& type, int depth) const {
  if (depth > kMaxNesting) throw orc::ParseError("its types are nested deeper than the limit of 64");
  const auto part = [&](size_t i) { return type_of(*type.getSubtype(i), depth + 1); };
  switch (type.getKind()) {
    case orc::BOOLEAN: return arrow::boolean();
    case orc::BYTE: return arrow::int8();
    case orc::SHORT: return arrow::int16();
    case orc::INT: return arrow::int32();
    case orc::LONG: return arrow::int64();
    case orc::FLOAT: return arrow::float32();
    case orc::DOUBLE: return arrow::float64();
    case orc::DATE: return arrow::date32();
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR: return arrow::utf8();
    case orc::TIMESTAMP:
    case orc::TIMESTAMP_INSTANT:
      return timestamp_type(nanos ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO, type.getKind() != orc::TIMESTAMP);
    case orc::DECIMAL:
      // Hive 0.11 wrote them without one, and the library would round them.
      if (type.getPrecision() == 0 || type.getPrecision() > kMaxDecimalDigits || type.getScale() > type.getPrecision())
        throw orc::ParseError("a decimal column has no valid precision");
      return arrow::decimal128(type.getPrecision(), type.getScale());
    case orc::LIST: return arrow::list(part(0));
    case orc::MAP: return arrow::map(part(0), part(1));
    case orc::STRUCT: {
      arrow::FieldVector fields;
      for (size_t i = 0; i < type.getSubtypeCount(); ++i) fields.push_back(arrow::field(type.getFieldName(i), part(i)));
      return arrow::struct_(fields);
    }
    case orc::UNION: {
      arrow::FieldVector fields;
      for (size_t i = 0; i < type.getSubtypeCount(); ++i)
        fields.push_back(arrow::field(fmt::format("field{}", i), part(i)));
      return arrow::struct_(fields);
    }
    default: return arrow::binary();
  }
}

ColumnData OrcColumns::convert(const orc::Type& type, const Vector& batch) {
  const auto count = static_cast<int64_t>(batch.numElements);
  auto data =
      arrow::ArrayData::Make(type_of(type), count, {batch.hasNulls ? bits_of(batch.notNull.data(), count) : nullptr});
  const auto integer = [&](size_t row) { return static_cast<const orc::LongVectorBatch&>(batch).data.data()[row]; };
  const auto real = [&](size_t row) { return static_cast<const orc::DoubleVectorBatch&>(batch).data.data()[row]; };
  const auto day = [&](size_t row) { return julian ? same_date(integer(row)) : integer(row); };
  const auto ticks = [&](size_t row) {
    const auto& times = static_cast<const orc::TimestampVectorBatch&>(batch);
    const int64_t days = floor_divide(times.data.data()[row], kSecondsPerDay);
    const Int128 seconds = Int128{times.data.data()[row]} + (julian ? (same_date(days) - days) * kSecondsPerDay : 0);
    const int64_t part = times.nanoseconds.data()[row];
    const Int128 in_nanos = seconds * kNanosPerSecond + part;
    const Int128 in_micros = seconds * 1'000'000 + part / 1000;
    if (in_micros != static_cast<int64_t>(in_micros)) throw orc::ParseError("a timestamp is out of range");
    met_nanos |= part % 1000 != 0;
    met_distant |= in_nanos != static_cast<int64_t>(in_nanos);
    return nanos ? in_nanos : in_micros;
  };
  const auto add_part = [&](size_t i, const Vector& part) {
    data->child_data.push_back(convert(*type.getSubtype(i), part));
  };
  arrow::BufferVector& buffers = data->buffers;
  switch (type.getKind()) {
    case orc::BOOLEAN: buffers.push_back(bits_of(values_of<bool>(batch, integer)->data(), count)); break;
    case orc::BYTE: buffers.push_back(values_of<int8_t>(batch, integer)); break;
    case orc::SHORT: buffers.push_back(values_of<int16_t>(batch, integer)); break;
    case orc::INT: buffers.push_back(values_of<int32_t>(batch, integer)); break;
    case orc::LONG: buffers.push_back(values_of<int64_t>(batch, integer)); break;
    case orc::FLOAT: buffers.push_back(values_of<float>(batch, real)); break;
    case orc::DOUBLE: buffers.push_back(values_of<double>(batch, real)); break;
    case orc::DATE: buffers.push_back(values_of<int32_t>(batch, day)); break;
    case orc::TIMESTAMP:
    case orc::TIMESTAMP_INSTANT: buffers.push_back(values_of<int64_t>(batch, ticks)); break;
    case orc::DECIMAL: buffers.push_back(decimals_of(batch, type.getPrecision())); break;
    case orc::STRUCT:
      for (size_t i = 0; const Vector* field : static_cast<const orc::StructVectorBatch&>(batch).fields)
        add_part(i++, *field);
      break;
    case orc::LIST:
      buffers.push_back(offsets_of<orc::ListVectorBatch>(batch));
      add_part(0, *static_cast<const orc::ListVectorBatch&>(batch).elements);
      break;
    case orc::MAP: {
      const auto& map = static_cast<const orc::MapVectorBatch&>(batch);
      buffers.push_back(offsets_of<orc::MapVectorBatch>(batch));
      add_part(0, *map.keys);
      add_part(1, *map.elements);
      const auto parts = std::exchange(data->child_data, {});
      if (parts[0]->GetNullCount() > 0) throw orc::ParseError("a map has a NULL key");
      data->child_data = {arrow::ArrayData::Make(data->type->field(0)->type(), parts[0]->length, {nullptr}, parts, 0)};
      break;
    }
    case orc::UNION: {
      const auto& choice = static_cast<const orc::UnionVectorBatch&>(batch);
      for (size_t i = 0; i < choice.children.size(); ++i) data->child_data.push_back(member_of(type, choice, i));
      break;
    }
    default: add_strings(static_cast<const orc::StringVectorBatch&>(batch), buffers);
  }
  return data;
}

// The values of one of a union's types, with NULL in the rows that have another.
ColumnData OrcColumns::member_of(const orc::Type& type, const orc::UnionVectorBatch& choice, size_t member) {
  const ColumnData values = convert(*type.getSubtype(member), *choice.children[member]);
  const auto builder = unwrap(arrow::MakeBuilder(values->type));
  const arrow::ArraySpan span(*values);
  for (size_t row = 0; row < choice.numElements; ++row) {
    const bool own = has_value(choice, row) && choice.tags.data()[row] == member;
    check(own ? builder->AppendArraySlice(span, choice.offsets.data()[row], 1) : builder->AppendNull());
  }
  return unwrap(builder->Finish())->data();
}

}  // namespace tablepub
