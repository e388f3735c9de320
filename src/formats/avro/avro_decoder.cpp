#include "formats/avro/avro_decoder.h"

#include <arrow/type_traits.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/decimal.h>

#include <algorithm>

#include "core/text_builder.h"
#include "formats/limits.h"
#include "formats/text/moment.h"

namespace tablepub::avro {
namespace {

using Kind = Node::Kind;

bool has_offsets(Kind kind) { return kind == Kind::kBytes || kind == Kind::kEnum || kind == Kind::kArray; }

size_t width_of(const Node& node) {
  switch (node.kind) {
    case Kind::kBoolean: return 1;
    case Kind::kFixed: return node.size;
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kDecimal: return node.type->byte_width();
    default: return has_offsets(node.kind) ? sizeof(int32_t) : 0;
  }
}

}  // namespace

Decoder::Decoder(const Node& node, size_t& made)
    : node_(node), made_(made), width_(width_of(node)), cost_(std::max<size_t>(width_, 8)) {
  children_.reserve(node.children.size());
  for (const Node& child : node.children) {
    const Decoder& own = children_.emplace_back(child, made);
    if (node.kind != Kind::kArray) cost_ = std::min(cost_ + own.cost_, kMaxRowBytes + 1);
  }
  if (node.kind == Kind::kInt) std::tie(lowest_, highest_) = std::pair(INT32_MIN, INT32_MAX);
  if (arrow::is_time(node.type->id()))
    std::tie(lowest_, highest_) = std::pair(0, kSecondsPerDay * ticks_per_second(*node.type));
  if (has_offsets(node.kind)) add<int32_t>(0);
}

void Decoder::spend(size_t count, size_t each) {
  if (count > kMaxRowBytes || made_ + count * each > kMaxRowBytes) [[unlikely]]
    Input::damaged("the row is larger than the limit of 100 MB");
  made_ += count * each;
}

template <class T>
void Decoder::add_integer(int64_t value) {
  if (value < lowest_ || value > highest_) [[unlikely]]
    Input::damaged("a value is outside its type's range");
  add(static_cast<T>(value));
}

void Decoder::add_null() {
  nulls_.push_back(count_++);
  if (has_offsets(node_.kind)) return add(load<int32_t>(values_.data() + values_.size() - sizeof(int32_t)));
  std::memset(values_.room(width_), 0, width_);
  values_.resize(values_.size() + width_);
  for (Decoder& child : children_) child.add_null();
}

void Decoder::read_decimal(std::string_view big_endian) {
  const char sign = !big_endian.empty() && (big_endian[0] & 0x80) != 0 ? '\xFF' : '\0';
  const size_t extra = big_endian.size() - std::min(big_endian.size(), width_);
  char* out = values_.room(width_);
  std::fill(std::ranges::reverse_copy(big_endian.substr(extra), out).out, out + width_, sign);
  const auto* bytes = reinterpret_cast<const uint8_t*>(out);
  const int precision = static_cast<const arrow::DecimalType&>(*node_.type).precision();
  const auto fits = [&](const auto& value) {
    // The lowest value has no positive twin.
    return value.IsNegative() == (sign != 0) && !value.Abs(value).IsNegative() && value.FitsInPrecision(precision);
  };
  if (big_endian.find_first_not_of(sign) < extra ||
      !(width_ == 16 ? fits(arrow::BasicDecimal128(bytes)) : fits(arrow::BasicDecimal256(bytes))))
    Input::damaged("a decimal has more digits than its type");
  values_.resize(values_.size() + width_);
}

[[gnu::always_inline]] inline void Decoder::read(Input& input) {
  int64_t branch = 0;
  if (node_.branches > 0) {
    branch = input.number();
    if (branch < 0 || branch >= node_.branches) [[unlikely]]
      Input::damaged("a union has no such branch");
    if (branch == node_.null_branch) return add_null();
  }
  switch (node_.kind) {
    case Kind::kNull: return add_null();
    case Kind::kInt: add_integer<int32_t>(input.number()); break;
    case Kind::kLong: add_integer<int64_t>(input.number()); break;
    case Kind::kBoolean: {
      const auto byte = static_cast<uint8_t>(input.take(1)[0]);
      if (byte > 1) Input::damaged("a boolean is neither true nor false");
      add(byte);
      break;
    }
    case Kind::kFixed: {
      const std::string_view bytes = input.take(width_);
      copy_loosely(values_.room(width_), bytes.data(), width_);
      values_.resize(values_.size() + width_);
      break;
    }
    case Kind::kBytes: {
      const std::string_view bytes = input.sized();
      spend(bytes.size(), 1);
      copy_loosely(text_.room(bytes.size()), bytes.data(), bytes.size());
      text_.resize(text_.size() + bytes.size());
      add(static_cast<int32_t>(text_.size()));
      break;
    }
    case Kind::kEnum: {
      const auto index = static_cast<uint64_t>(input.number());
      if (index >= node_.symbols.size()) Input::damaged("an enum has no such symbol");
      spend(node_.symbols[index].size(), 1);
      text_.append(node_.symbols[index]);
      add(static_cast<int32_t>(text_.size()));
      break;
    }
    case Kind::kDecimal: read_decimal(node_.size > 0 ? input.take(node_.size) : input.sized()); break;
    case Kind::kArray: read_items(input); break;
    case Kind::kRecord: read_members(input); break;
    case Kind::kChoice: read_choice(input, branch - (node_.null_branch >= 0 && branch > node_.null_branch ? 1 : 0));
  }
  ++count_;
}

void Decoder::read_items(Input& input) {
  Decoder& item = children_[0];
  while (const int64_t said = input.number()) {
    if (said < 0) input.number();  // The size of the items, for readers that skip them.
    const uint64_t count = said < 0 ? 0 - static_cast<uint64_t>(said) : said;
    spend(count, item.cost_);
    for (uint64_t i = 0; i < count; ++i) item.read(input);
  }
  add(static_cast<int32_t>(item.count_));
}

void Decoder::read_members(Input& input) {
  for (Decoder& child : children_) child.read(input);
}

void Decoder::read_choice(Input& input, size_t member) {
  for (Decoder& child : children_) &child == &children_[member] ? child.read(input) : child.add_null();
}

void Decoder::read_row(Input& input) {
  made_ = 0;
  spend(1, cost_);
  read_members(input);
  ++count_;
}

ColumnData Decoder::finish() {
  const int64_t count = std::exchange(count_, 0);
  const auto nulls = std::exchange(nulls_, {});
  if (node_.kind == Kind::kNull) return null_column(node_.type, count);
  auto data = arrow::ArrayData::Make(node_.type, count, {validity_without(nulls, count)}, std::ssize(nulls));
  // The next batch will be about as large.
  const auto release = [](Bytes& bytes) {
    const size_t size = bytes.size();
    bytes.room(0);
    auto buffer = bytes.release();
    bytes.room(std::min<size_t>(size + size / 8, 4 << 20));
    return buffer;
  };
  if (node_.kind == Kind::kBoolean) {
    data->buffers.push_back(
        unwrap(arrow::internal::BytesToBits({reinterpret_cast<const uint8_t*>(values_.data()), values_.size()})));
    values_.clear();
  } else if (width_ > 0) {
    data->buffers.push_back(release(values_));
  }
  if (has_strings(*node_.type)) data->buffers.push_back(release(text_));
  if (has_offsets(node_.kind)) add<int32_t>(0);
  for (Decoder& child : children_) data->child_data.push_back(child.finish());
  return data;
}

}  // namespace tablepub::avro
