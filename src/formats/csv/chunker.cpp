#include "formats/csv/chunker.h"

#include <algorithm>

#include "core/error.h"

namespace tablepub {
namespace {

// A short row takes as much memory as a full one, so chunks are bounded in rows and cells as well as in bytes.
constexpr size_t kMaxChunkRows = 1 << 16;
constexpr size_t kMaxChunkCells = 1 << 20;
// A cell with more line breaks than this is not recognised as one broken row.
constexpr size_t kLongestJoin = 32;
// Longer runs of empty lines at the end of a one-column file are read as NULLs. Excel has half as many rows.
constexpr size_t kLongestBlankRun = 1 << 21;

}  // namespace

bool is_blank_row(std::string_view row, const Dialect& dialect) {
  for (size_t i = 0; i < row.size(); ++i) {
    if (dialect.quotes_everything && row[i] == dialect.quote && i + 1 < row.size() && row[i + 1] == dialect.quote) {
      ++i;
      if (i + 1 < row.size() && row[i + 1] == dialect.quote) return false;
    } else if ((row[i] != dialect.delimiter || row[i] == 0) && row[i] != ' ' && row[i] != '\t') {
      return false;
    }
  }
  return true;
}

void refuse_unclosed_quote(const std::string& file, int64_t line) {
  throw Error({.file = file, .line = line},
              "a quote opens here and never closes. If quotes are data in this file, pass --quote none.");
}

void check_utf8(std::string_view text, const std::string& file, int64_t first_line) {
  const size_t valid = valid_utf8_prefix(text);
  if (valid == text.size()) return;
  throw Error({.file = file, .line = first_line + count_line_ends(text.substr(0, valid))}, kInvalidBytes);
}

std::string_view CsvChunker::peek(size_t size) {
  // A CR at the end may be half of a CRLF.
  while (!ended_ && (pending_.size() < size || pending_.view().ends_with('\r'))) {
    const size_t wanted = std::max<size_t>(size, pending_.size() + 1) - pending_.size();
    char* out = pending_.room(wanted + 16);
    const size_t got = stream_.read(out, wanted);
    pending_.end_at(out + got);
    ended_ = got < wanted;
    // DOS programs end a file with Ctrl-Z.
    if (ended_ && pending_.view().ends_with("\n\x1A")) pending_.resize(pending_.size() - 1);
    line_end_added_ =
        ended_ && pending_.size() > 0 && !pending_.view().ends_with('\n') && !pending_.view().ends_with('\r');
    if (line_end_added_) pending_.append("\n");
    if (pending_.size() > size && pending_.view().ends_with("\r\r"))
      return pending_.view().substr(0, pending_.size() - 1);
  }
  return pending_.view();
}

void CsvChunker::skip_bytes(size_t count) {
  while (count > 0) {
    const std::string_view text = peek(std::min<size_t>(count, 1 << 20));
    const size_t taken = std::min(count, text.size());
    if (taken == 0) return;
    line_ += count_line_ends(text.substr(0, taken));
    offset_ += taken;
    count -= taken;
    std::memmove(pending_.data(), pending_.data() + taken, pending_.size() - taken);
    pending_.resize(pending_.size() - taken);
  }
}

void CsvChunker::skip_lines(int64_t count) {
  for (std::string_view text; count > 0 && !(text = peek(1 << 16)).empty();) {
    size_t at = 0;
    for (; count > 0 && (at = text.find_first_of("\r\n", at)) != std::string_view::npos; --count) {
      at += text.substr(at).starts_with("\r\n") ? 2 : 1;
    }
    skip_bytes(std::min(at, text.size()));
  }
}

// Short rows in a run that adds up to one full row are most likely that row, with unquoted line breaks in it.
void CsvChunker::flag_broken_rows(Split& split, size_t width) {
  auto& rows = split.rows;
  const auto is_short = [&](const CsvRow& row) { return row.cells < width && row.end > row.begin; };
  for (size_t first = 0; first < rows.size(); ++first) {
    if (!is_short(rows[first])) continue;
    size_t cells = rows[first].cells;
    for (size_t last = first + 1; last < std::min(rows.size(), first + kLongestJoin); ++last) {
      cells += rows[last].cells - 1;
      if (cells > width || rows[last].cells >= width) break;
      if (cells == width) {
        for (size_t i = first; i <= last; ++i) rows[i].broken = true;
        break;
      }
    }
    rows[first].broken |= line_ + rows[first].line <= broken_through_line_;
  }
}

// What some rows mean depends on those after them, so they wait for the next chunk.
size_t CsvChunker::rows_to_keep(const Split& split, const Dialect& dialect, size_t width) const {
  const auto& rows = split.rows;
  const auto waits = [&](const CsvRow& row) {
    return width == 1 ? is_blank_row(pending_.view().substr(row.begin, row.end - row.begin), dialect)
                      : row.cells < width;
  };
  const size_t most = width == 1 ? kLongestBlankRun : kLongestJoin;
  size_t keep = rows.size();
  while (keep > 0 && rows.size() - keep < most && waits(rows[keep - 1])) --keep;
  return keep == 0 && rows.size() > most ? rows.size() : keep;
}

void CsvChunker::refuse_long_row(const Split& split, const Dialect& dialect) const {
  const int64_t line = line_ + split.end_line;
  if (split.ends_in_quotes) {
    throw Error({.file = name_, .line = line + line_of_open_quote(pending_.view().substr(split.end), dialect)},
                "a quote opens here and does not close within 100 MB, the limit for a row. If quotes are data in this "
                "file, pass --quote none.");
  }
  throw Error({.file = name_, .line = line}, "this row is longer than the limit of 100 MB.");
}

std::shared_ptr<CsvChunk> CsvChunker::next(const Dialect& dialect, size_t width, size_t size) {
  auto chunk = std::make_shared<CsvChunk>();
  Split& split = chunk->split;
  size_t max_rows = std::clamp(kMaxChunkCells / width, 2 * kLongestJoin, kMaxChunkRows);
  size = std::min(size, size_limit_);
  size_t keep = 0;
  while (true) {
    const std::string_view text = peek(size);
    if (text.empty()) return nullptr;
    split = split_csv(text, dialect, max_rows);
    const bool capped = split.rows.size() >= max_rows;
    chunk->last = ended_ && (split.end == text.size() || !capped);
    keep = chunk->last ? split.rows.size() : rows_to_keep(split, dialect, width);
    if (keep > 0 || chunk->last) {
      size_limit_ = capped ? split.end : SIZE_MAX;
      break;
    }
    if (capped) {
      max_rows *= 2;
    } else if (text.size() - split.end > kMaxRowBytes) {
      refuse_long_row(split, dialect);
    } else {
      size = std::min(2 * text.size(), split.end + kMaxRowBytes + 1);
    }
  }

  flag_broken_rows(split, width);
  if (chunk->last && split.end < pending_.size()) {
    if (!split.ends_in_quotes)
      throw Error({.file = name_, .line = line_ + split.end_line}, "the file ends in an escape.");
    chunk->unclosed_quote_line =
        line_ + split.end_line + line_of_open_quote(pending_.view().substr(split.end), dialect);
  } else if (chunk->last && line_end_added_) {
    split.rows.back().broken = true;
  }
  if (keep < split.rows.size()) {
    for (size_t i = keep; i < split.rows.size() && split.rows[i].broken; ++i)
      broken_through_line_ = line_ + split.rows[i].line;
    split.end = split.rows[keep].begin;
    split.end_line = split.rows[keep].line;
    split.rows.resize(keep);
  }

  chunk->first_line = line_;
  chunk->text = std::exchange(pending_, {});
  if (!chunk->last) {
    pending_.room(std::min(size, size_t{4} << 20) + 16);
    pending_.append(chunk->text.view().substr(split.end));
    chunk->text.resize(split.end);
  }
  line_ += split.end_line;
  chunk->file_bytes = -std::exchange(file_position_, stream_.file_position());
  chunk->file_bytes += file_position_;
  return chunk;
}

}  // namespace tablepub
