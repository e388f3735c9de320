#include "formats/csv/column_quoter.h"

#include <arrow/type_traits.h>

#include <array>

#include "formats/text/header_test.h"

namespace tablepub {
namespace {

// By its first byte, the lengths at which text deserves a closer look: bit n for n bytes, and bit 15 for more.
constexpr auto kSuspectLengths = [] {
  std::array<uint16_t, 256> lengths{};
  lengths.fill(1);  // The empty string.
  const auto suspect = [&](std::string_view firsts, uint16_t bits) {
    for (const char c : firsts) lengths[static_cast<uint8_t>(c)] |= bits;
  };
  suspect("0123456789+-.,($ \t\xC2\xE2\xEF'", 0xFFFF);
  suspect("tT", 1 << 4);
  suspect("fF", 1 << 5);
  suspect("nN\\", (1 << 2) | (1 << 3) | (1 << 4));
  suspect("iI", (1 << 3) | (1 << 8));
  return lengths;
}();

// A leading space, apostrophe or byte-order mark could pass for part of the dialect.
bool would_be_misread(std::string_view text) {
  return text.empty() || text[0] == ' ' || text[0] == '\t' || text[0] == '\'' || text.starts_with("\xEF\xBB\xBF") ||
         looks_like_other_type(text);
}

}  // namespace

void ColumnQuoter::flag_cells_holding(char c, std::span<const Cell> cells) {
  const std::string_view text = formatter_.all_text();
  size_t i = 0;
  for (size_t at = text.find(c); at != std::string_view::npos; at = text.find(c, at + 1)) {
    while (i < cells.size() && cells[i].data + cells[i].size <= text.data() + at) ++i;
    if (i == cells.size()) return;
    if (cells[i].data > text.data() + at) continue;
    needs_quotes_[i] = 1;
    any_needs_quotes_ = true;
    at = cells[i].data + cells[i].size - 1 - text.data();
  }
}

void ColumnQuoter::quote(std::span<Cell> cells) {
  char* out = quoted_.room(2 * formatter_.all_text().size() + 7 * cells.size());
  for (auto flag = needs_quotes_.begin(); (flag = std::find(flag, needs_quotes_.end(), 1)) != needs_quotes_.end();
       ++flag) {
    Cell& cell = cells[flag - needs_quotes_.begin()];
    char* const start = out;
    *out++ = '"';
    for (std::string_view rest = cell.text(); !rest.empty();) {
      const size_t quote = rest.find('"');
      const size_t size = quote == std::string_view::npos ? rest.size() : quote + 1;
      copy_loosely(out, rest.data(), size);
      out += size;
      if (quote != std::string_view::npos) *out++ = '"';
      rest.remove_prefix(size);
    }
    *out++ = '"';
    cell = {start, static_cast<uint32_t>(out - start)};
  }
  quoted_.end_at(out);
}

std::span<const Cell> ColumnQuoter::spell(const arrow::ArrayData& data, int64_t first, int64_t count) {
  const std::span<Cell> cells = formatter_.format(data, first, count);
  needs_quotes_.assign(cells.size(), 0);
  any_needs_quotes_ = options_.quote_all;
  quoted_.clear();
  const auto id = data.type->id();
  if (options_.quote_all) {
    for (size_t i = 0; i < cells.size(); ++i) needs_quotes_[i] = cells[i].is_null() ? 0 : 1;
  } else if (arrow::is_primitive(id) || arrow::is_decimal(id)) {
    if (options_.delimiter == options_.decimal || std::string_view(" :-+.").contains(options_.delimiter)) {
      flag_cells_holding(options_.delimiter, cells);
    }
  } else {
    for (const char special : {options_.delimiter, '"', '\n', '\r'}) flag_cells_holding(special, cells);
    for (const char other : std::string_view(guard_dialect_ ? ",;\t|" : "")) flag_cells_holding(other, cells);
    for (size_t i = 0; id == arrow::Type::STRING && i < cells.size(); ++i) {
      const Cell& cell = cells[i];
      const unsigned suspect = kSuspectLengths[static_cast<uint8_t>(cell.data[0])] >> std::min(cell.size, 15U);
      if ((suspect & static_cast<unsigned>(cell.quoting)) != 0 && would_be_misread(cell.text())) {
        needs_quotes_[i] = 1;
        any_needs_quotes_ = true;
      }
    }
  }
  if (any_needs_quotes_) quote(cells);
  return cells;
}

}  // namespace tablepub
