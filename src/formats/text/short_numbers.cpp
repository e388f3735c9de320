// Each lane does what digits.h does with one word. Highway compiles this file once for each instruction set.
#include "formats/text/short_numbers.h"

#include <array>

#include "formats/text/digits.h"
#include "formats/text/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/text/short_numbers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tablepub::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<uint64_t, 8>;
using Words = hn::Vec<Tag>;

HWY_INLINE Words all(uint64_t value) { return hn::Set(Tag(), value); }

HWY_INLINE Words value_of(Words word) {
  const hn::Repartition<uint16_t, Tag> pairs;
  const hn::Repartition<int16_t, Tag> signed_pairs;
  const hn::Repartition<uint32_t, Tag> fours;
  const auto twos = hn::ShiftRight<8>(hn::Mul(hn::BitCast(pairs, word), hn::Set(pairs, 1 + (10 << 8))));
  const auto hundreds = hn::BitCast(signed_pairs, hn::Set(fours, 100 + (1 << 16)));
  const auto sums = hn::BitCast(
      fours, hn::WidenMulPairwiseAdd(hn::Repartition<int32_t, Tag>(), hn::BitCast(signed_pairs, twos), hundreds));
  return hn::Add(hn::MulEven(sums, hn::Set(fours, 10'000)), hn::ShiftRight<32>(hn::BitCast(Tag(), sums)));
}

// Exact for values below 2^52, without the conversion that only AVX-512 has.
HWY_INLINE auto to_double(Words value) {
  const hn::Rebind<double, Tag> doubles;
  const auto offset = hn::Set(doubles, 0x1p52);
  return hn::Sub(hn::Or(hn::BitCast(doubles, value), offset), offset);
}

template <class T>
HWY_INLINE uint64_t read_cells(const Cell* cells, size_t count, int mark, T* values) {
  const Tag tag;
  // For each cell: its text after any minus; and its size, with its quoting above that and its sign on top.
  HWY_ALIGN std::array<uint64_t, 64> texts;
  HWY_ALIGN std::array<uint64_t, 64> shapes;
  for (size_t i = 0; i < count; ++i) {
    const auto sign = static_cast<uint64_t>(cells[i].data[0] == '-');
    texts[i] = load<uint64_t>(cells[i].data + sign);
    shapes[i] = ((cells[i].size + (static_cast<uint64_t>(cells[i].quoting) >> 1 << 32)) | (sign << 63)) - sign;
  }
  for (size_t i = count; i % 8 != 0; ++i) texts[i] = shapes[i] = 0;

  uint64_t read = 0;
  for (size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const Words shape = hn::Load(tag, &shapes[i]);
    const Words sign = hn::And(shape, all(uint64_t{1} << 63));
    const Words size = hn::Xor(shape, sign);
    const Words text = hn::Xor(hn::Load(tag, &texts[i]), all(digits::kZeros));
    const Words unused = hn::And(hn::Sub(all(64), hn::ShiftLeft<3>(size)), all(63));
    const Words word = hn::Shl(text, unused);
    // The lowest bit of each byte that is no digit. One of them may be the mark.
    const Words odd =
        hn::And(hn::ShiftRight<7>(hn::Or(hn::Add(word, all(digits::kOnes * 0x76)), word)), all(digits::kOnes));
    const Words first = hn::Shl(all(1), unused);
    // A first zero is all of the whole part.
    const auto starts_well = hn::Or(hn::Ne(hn::And(text, all(0xFF)), all(0)), hn::Eq(odd, hn::ShiftLeft<8>(first)));
    auto fits = hn::And(starts_well, hn::Lt(hn::Sub(size, all(1)), all(8)));

    if constexpr (std::is_integral_v<T>) {
      fits = hn::And(fits, hn::Eq(odd, all(0)));
      const hn::Rebind<int64_t, Tag> integers;
      const auto minus = hn::BroadcastSignBit(hn::BitCast(integers, sign));
      hn::StoreN(hn::Sub(hn::Xor(hn::BitCast(integers, value_of(word)), minus), minus), integers, values + i,
                 count - i);
    } else {
      const auto whole = hn::Eq(odd, all(0));
      const Words odd_bytes = hn::Sub(hn::ShiftLeft<8>(odd), odd);
      const Words before = hn::IfThenZeroElse(whole, hn::Sub(odd, all(1)));
      // Only one such byte, which is the mark, and neither first nor last. No text has the byte 0xFF.
      const Words marks = all(digits::kOnes * (mark < 128 ? mark ^ '0' : 0xFF ^ '0'));
      const Words misplaced = hn::And(odd, hn::Or3(before, first, all(uint64_t{1} << 56)));
      fits = hn::And(fits, hn::Eq(hn::OrAnd(misplaced, hn::Xor(word, marks), odd_bytes), all(0)));
      const Words closed = hn::Or(hn::ShiftLeft<8>(hn::And(word, before)), hn::AndNot(hn::Or(before, odd_bytes), word));
      // Read as a digit 1, the mark's place is the power of ten to divide by.
      const Words divisor = hn::IfThenElse(whole, all(1), value_of(odd));
      const hn::Rebind<double, Tag> doubles;
      hn::StoreN(hn::Or(hn::Div(to_double(value_of(closed)), to_double(divisor)), hn::BitCast(doubles, sign)), doubles,
                 values + i, count - i);
    }
    read |= hn::BitsFromMask(tag, fits) << i;
  }
  return ~read & (~uint64_t{0} >> (64 - count));
}

uint64_t read_integers(const Cell* cells, size_t count, int64_t* values) { return read_cells(cells, count, 0, values); }

uint64_t read_doubles(const Cell* cells, size_t count, int mark, double* values) {
  return read_cells(cells, count, mark, values);
}

}  // namespace
}  // namespace tablepub::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tablepub {

HWY_EXPORT(read_integers);
HWY_EXPORT(read_doubles);

uint64_t read_short_integers(std::span<const Cell> cells, int64_t* values) {
  return HWY_DYNAMIC_DISPATCH(read_integers)(cells.data(), cells.size(), values);
}

uint64_t read_short_doubles(std::span<const Cell> cells, int mark, double* values) {
  return HWY_DYNAMIC_DISPATCH(read_doubles)(cells.data(), cells.size(), mark, values);
}

}  // namespace tablepub
#endif
