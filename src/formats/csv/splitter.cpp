// Finds cells and rows 64 bytes at a time. Highway compiles this file once for each instruction set.
#include "formats/csv/splitter.h"

#include <algorithm>
#include <bit>

#include "formats/text/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/csv/splitter.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tablepub::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using State = QuoteTracker::State;

// A bit for each byte of the block that equals `c`; none for the zero character.
HWY_INLINE uint64_t find_all(const char* block, char c) {
  const hn::CappedTag<uint8_t, 64> tag;
  uint64_t bits = 0;
  for (size_t i = 0; i < 64; i += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(block) + i);
    bits |= hn::BitsFromMask(tag, hn::Eq(bytes, hn::Set(tag, static_cast<uint8_t>(c)))) << i;
  }
  return c == 0 ? 0 : bits;
}

// Each bit becomes the parity of the bits up to it: set from an opening quote to just before the closing one.
HWY_INLINE uint64_t running_parity(uint64_t bits) {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ (bits << 32);
}

struct Block {
  uint64_t quotes;
  uint64_t delimiters;
  uint64_t line_bytes;  // CR and LF.
  uint64_t breaks;      // The first byte of each line end.
  uint64_t marks = 0;
  uint64_t malformed = 0;
};

// Parity is right as long as every quote opens or closes a cell, or doubles another. Returns false if one does not.
HWY_INLINE bool mark_by_parity(Block& block, State& state) {
  if (state > State::kClosed) return false;
  const uint64_t inside = running_parity(block.quotes) ^ (state == State::kQuoted ? ~uint64_t{0} : 0);
  const uint64_t opens = block.quotes & inside;
  const uint64_t closes = block.quotes & ~inside;
  const uint64_t separators = (block.delimiters | block.line_bytes) & ~inside;
  const uint64_t after_close = (closes << 1) | static_cast<uint64_t>(state == State::kClosed);
  const uint64_t may_open = (separators << 1) | after_close | static_cast<uint64_t>(state == State::kStart);
  if (((opens & ~may_open) | (after_close & ~(separators | opens))) != 0) return false;
  block.marks = (block.delimiters | block.breaks) & ~inside;
  // At most one of the three top bits is set, and kBare is 1.
  state = static_cast<State>(1 + (inside >> 63) + 2 * (closes >> 63) - (separators >> 63));
  return true;
}

HWY_NOINLINE void mark_by_bytes(Block& block, const char* text, size_t size, QuoteTracker& tracker) {
  for (size_t i = 0; i < size; ++i) {
    const auto event = tracker.step(text[i], ((block.breaks >> i) & 1) != 0);
    block.marks |= static_cast<uint64_t>(event == QuoteTracker::Event::kEndsCell) << i;
    block.malformed |= static_cast<uint64_t>(event == QuoteTracker::Event::kMalformed) << i;
  }
}

void split_blocks(std::string_view text, const Dialect& given, size_t max_rows, Split& split) {
  const Dialect dialect = given;
  QuoteTracker tracker(dialect);
  State state = State::kStart;
  CsvRow row{};
  uint64_t after_cr = 0;
  uint64_t any_quote = 0;
  uint32_t marks_before = 0;
  uint32_t lines_before = 0;
  size_t at = 0;
  for (; at < text.size() && split.rows.size() < max_rows; at += 64) {
    const char* bytes = text.data() + at;
    const size_t size = std::min<size_t>(64, text.size() - at);
    const uint64_t cr = find_all(bytes, '\r');
    const uint64_t lf = find_all(bytes, '\n');
    Block block{.quotes = find_all(bytes, dialect.quote),
                .delimiters = find_all(bytes, dialect.delimiter),
                .line_bytes = cr | lf,
                .breaks = cr | (lf & ~((cr << 1) | after_cr))};
    after_cr = cr >> 63;
    any_quote |= block.quotes;
    const bool plain = size == 64 &&
                       (dialect.escape == 0 || (find_all(bytes, dialect.escape) == 0 && bytes[0] != '\n')) &&
                       (!dialect.space_after_delimiter || bytes[63] != ' ');
    if (!plain || !mark_by_parity(block, state)) [[unlikely]] {
      Block slow = block;
      tracker.state = state;
      mark_by_bytes(slow, bytes, size, tracker);
      state = tracker.state;
      block.marks = slow.marks;
      block.malformed = slow.malformed;
    }
    split.marks[at / 64] = block.marks;

    for (uint64_t ends = block.marks & block.breaks; ends != 0; ends &= ends - 1) {
      const uint64_t through = ends ^ (ends - 1);
      const auto end = static_cast<uint32_t>(at + __builtin_ctzll(ends));
      const uint32_t marks = marks_before + __builtin_popcountll(block.marks & through);
      row.end = end;
      row.cells = marks - row.first_mark;
      row.malformed |= (block.malformed & through) != 0;
      block.malformed &= ~through;
      split.rows.push_back(row);
      const bool crlf = text[end] == '\r' && end + 1 < text.size() && text[end + 1] == '\n';
      row = {.begin = end + (crlf ? 2 : 1),
             .first_mark = marks,
             .line = lines_before + __builtin_popcountll(block.breaks & through)};
    }
    row.malformed |= block.malformed != 0;
    marks_before += __builtin_popcountll(block.marks);
    lines_before += __builtin_popcountll(block.breaks);
  }
  split.end = row.begin;
  split.end_line = row.line;
  split.has_quotes = any_quote != 0;
  split.ends_in_quotes = at >= text.size() && (state == State::kQuoted || state == State::kEscapedInQuotes);
}

void list_bits(const uint64_t* words, size_t count, uint32_t* positions) {
  for (size_t i = 0; i < count; ++i) {
    uint64_t bits = words[i];
    uint32_t* end = positions + __builtin_popcountll(bits);
    // Whole groups are written, needed or not, so that the loop's length is easy to predict.
    for (uint32_t* out = positions; out < end; out += 12) {
#pragma GCC unroll 12
      for (int k = 0; k < 12; ++k) {
        out[k] = static_cast<uint32_t>(i * 64) + __builtin_ctzll(bits | (uint64_t{1} << 63));
        bits &= bits - 1;
      }
    }
    positions = end;
  }
}

}  // namespace
}  // namespace tablepub::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tablepub {

HWY_EXPORT(split_blocks);
HWY_EXPORT(list_bits);

Split split_csv(std::string_view text, const Dialect& dialect, size_t max_rows) {
  Split split;
  split.marks.resize((text.size() + 63) / 64);
  split.rows.reserve(std::min(max_rows, text.size() / 64) + 64);
  HWY_DYNAMIC_DISPATCH(split_blocks)(text, dialect, max_rows, split);
  return split;
}

void list_marks(const std::vector<uint64_t>& marks, size_t text_size, uint32_t* positions) {
  HWY_DYNAMIC_DISPATCH(list_bits)(marks.data(), (text_size + 63) / 64, positions);
}

int64_t count_line_ends(std::string_view text) {
  int64_t count = 0;
  char previous = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
    previous = c;
  }
  return count;
}

int64_t line_of_open_quote(std::string_view text, const Dialect& dialect) {
  QuoteTracker tracker(dialect);
  size_t opened = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (tracker.step(text[i], text[i] == '\r' || text[i] == '\n') == QuoteTracker::Event::kOpensQuote) opened = i;
  }
  return count_line_ends(text.substr(0, opened));
}

}  // namespace tablepub
#endif
