#include "databases/text_rows.h"

#include <algorithm>
#include <array>

#include "formats/text/column_formatter.h"

namespace tablepub {
namespace {

using Escapes = std::array<char, 256>;

constexpr Escapes make_escapes(bool quotes) {
  Escapes escapes{};
  for (const auto& [c, letter] : {std::pair('\\', '\\'), {'\t', 't'}, {'\n', 'n'}, {'\r', 'r'}, {'\0', '0'}})
    escapes[c] = letter;
  escapes['\''] = quotes ? '\'' : 0;
  return escapes;
}

bool needs_escapes(std::string_view text, bool quotes) {
  uint8_t found = 0;
  // No early exit, so that the compiler uses vectors.
  const auto look = [&](const char* block, size_t size) {
    for (size_t i = 0; i < size; ++i) {
      const auto c = static_cast<uint8_t>(block[i]);
      found |=
          static_cast<uint8_t>(c <= '\r') | static_cast<uint8_t>(c == '\\') | static_cast<uint8_t>(c == '\'' && quotes);
    }
  };
  for (; text.size() >= 64; text.remove_prefix(64)) look(text.data(), 64);
  look(text.data(), text.size());
  return found != 0;
}

char* put(char* out, std::string_view text) {
  if (text.size() == 1) {
    *out = text[0];
    return out + 1;
  }
  return std::ranges::copy(text, out).out;
}

char* put_cell(char* out, const Cell& cell, const Escapes* escapes) {
  if (escapes == nullptr) {
    copy_loosely(out, cell.data, cell.size);
    return out + cell.size;
  }
  for (const char c : cell.text()) {
    const char letter = (*escapes)[static_cast<uint8_t>(c)];
    if (letter != 0) *out++ = '\\';
    *out++ = letter != 0 ? letter : c;
  }
  return out;
}

}  // namespace

void append_text_rows(const Rows& rows, const RowStyle& style, Bytes& out) {
  static constexpr std::array kEscapes = {make_escapes(false), make_escapes(true)};
  constexpr int64_t kTile = 256;
  const bool wrapped = !style.wrappers.empty();
  const size_t width = rows.columns.size();
  size_t frame = style.row_start.size() + style.row_end.size() + width * (style.separator.size() + style.null.size());
  for (const auto& [before, after] : style.wrappers) frame += before.size() + after.size();
  std::vector<ColumnFormatter> formatters(width);
  std::vector<std::span<Cell>> cells(width);
  std::vector<const Escapes*> escapes(width);
  for (int64_t first = 0; first < rows.count; first += kTile) {
    const int64_t count = std::min(kTile, rows.count - first);
    size_t size = count * frame;
    for (size_t i = 0; i < width; ++i) {
      cells[i] = formatters[i].format(*rows.columns[i], first, count);
      escapes[i] = needs_escapes(formatters[i].all_text(), wrapped) ? &kEscapes[wrapped ? 1 : 0] : nullptr;
      for (const Cell& cell : cells[i]) size += 2 * size_t{cell.size};
    }
    char* to = out.room(size);
    for (int64_t row = 0; row < count; ++row) {
      to = put(to, style.row_start);
      for (size_t i = 0; i < width; ++i) {
        if (cells[i][row].is_null()) {
          to = put(to, style.null);
        } else if (wrapped) {
          to = put(put_cell(put(to, style.wrappers[i].first), cells[i][row], escapes[i]), style.wrappers[i].second);
        } else {
          to = put_cell(to, cells[i][row], escapes[i]);
        }
        to = put(to, i + 1 < width ? style.separator : style.row_end);
      }
    }
    out.end_at(to);
  }
}

}  // namespace tablepub
