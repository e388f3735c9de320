#include "formats/json/json_template.h"

#include <bit>

#include "core/text.h"
#include "formats/text/digits.h"

namespace tablepub {
namespace {

using digits::kOnes;

// Both have slack.
bool starts_with(const char* text, std::string_view start) {
  size_t at = 0;
  for (; at + 8 < start.size(); at += 8) {
    if (load<uint64_t>(text + at) != load<uint64_t>(start.data() + at)) return false;
  }
  return (load<uint64_t>(text + at) ^ load<uint64_t>(start.data() + at)) << (8 * (at + 8 - start.size())) == 0;
}

// The first quote, backslash or control character, or somewhere at or beyond `end`.
const char* end_of_plain(const char* at, const char* end) {
  for (; at < end; at += 8) {
    const auto word = load<uint64_t>(at);
    const uint64_t low = ((word ^ (kOnes * '"')) - kOnes) | ((word ^ (kOnes * '\\')) - kOnes) | (word - kOnes * ' ');
    if (const uint64_t found = low & ~word & (kOnes * 0x80)) return at + std::countr_zero(found) / 8;
  }
  return at;
}

const char* end_of_digits(const char* at, const char* end) {
  for (; at < end; at += 8) {
    if (const uint64_t found = digits::non_digits(load<uint64_t>(at) ^ digits::kZeros))
      return std::min(end, at + std::countr_zero(found) / 8);
  }
  return end;
}

// Null unless a number starts here.
const char* end_of_number(const char* at, const char* end) {
  at += *at == '-' ? 1 : 0;
  const char* next = end_of_digits(at, end);
  if (next <= at || (*at == '0' && next > at + 1)) return nullptr;
  if (next < end && *next == '.') {
    at = next + 1;
    next = end_of_digits(at, end);
  }
  if (next > at && next < end && (*next | 32) == 'e') {
    at = next + (next[1] == '+' || next[1] == '-' ? 2 : 1);
    next = end_of_digits(at, end);
  }
  return next > at ? next : nullptr;
}

// Returns the end of the value, or null for one that is left to the parser.
const char* read_value(const char* at, const char* end, Cell& cell) {
  if (*at == '"') {
    const char* close = end_of_plain(at + 1, end);
    cell = {at + 1, static_cast<uint32_t>(close - at - 1), Quoting::kLiteral};
    return *close == '"' ? close + 1 : nullptr;
  }
  if (*at <= '9') {
    const char* next = end_of_number(at, end);
    cell = {at, next == nullptr ? 0 : static_cast<uint32_t>(next - at)};
    return next;
  }
  const bool is_null = std::memcmp(at, "null", 4) == 0;
  const bool is_false = std::memcmp(at, "false", 5) == 0;
  cell = {at, is_null ? 0U : is_false ? 5U : 4U};
  return is_null || is_false || std::memcmp(at, "true", 4) == 0 ? at + (is_false ? 5 : 4) : nullptr;
}

}  // namespace

bool is_json_number(std::string_view text) {
  return end_of_number(text.begin(), text.end()) == text.end() || text == "NaN" || text == "Infinity" ||
         text == "-Infinity";
}

void JsonTemplate::start(std::string_view record) {
  learnt_.clear();
  unread_ = record;
  spoiled_ = false;
}

void JsonTemplate::add(std::string_view token, size_t field) {
  learnt_.push_back({{unread_.begin(), token.begin()}, field});
  unread_ = {token.end(), unread_.end()};
}

void JsonTemplate::finish() {
  if (spoiled_ || learnt_.empty()) return;
  slots_.swap(learnt_);
  end_ = unread_;
}

bool JsonTemplate::take(std::string_view record, Records& records) {
  const char* at = record.begin();
  for (Slot& slot : slots_) {
    if (record.end() - at <= std::ssize(slot.before) || !starts_with(at, slot.before)) return false;
    at = read_value(at + slot.before.size(), record.end(), slot.cell);
    if (at == nullptr) return false;
  }
  if (slots_.empty() || record.end() - at != std::ssize(end_) || !starts_with(at, end_)) return false;
  for (const Slot& slot : slots_) records.add_at(slot.field, slot.cell);
  return true;
}

}  // namespace tablepub
