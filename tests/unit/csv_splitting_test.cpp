// The vector splitter, the chunker and the cell cutter against a reader that is as plain as can be.
#include "core/workers.h"
#include "formats/csv/cell_cutter.h"
#include "formats/csv/chunker.h"
#include "random.h"

namespace tablepub {
namespace {

struct Row {
  int64_t line = 0;
  bool malformed = false;
  std::vector<std::optional<std::string>> cells;  // Empty if malformed.

  bool operator==(const Row&) const = default;
};

struct Table {
  std::vector<Row> rows;
  int64_t unclosed_quote_line = 0;

  bool operator==(const Table&) const = default;
};

class PlainReader {
 public:
  PlainReader(std::string text, const Dialect& dialect) : text_(std::move(text)), dialect_(dialect) {
    if (!text_.empty() && text_.back() != '\n' && text_.back() != '\r') text_ += '\n';
  }

  Table read() {
    while (at_ < text_.size()) {
      Row row{.line = line_};
      row.cells.push_back(cell(row));
      while (table_.unclosed_quote_line == 0 && text_[at_] == dialect_.delimiter) {
        take();
        if (dialect_.space_after_delimiter && text_[at_] == ' ') take();
        row.cells.push_back(cell(row));
      }
      if (table_.unclosed_quote_line > 0) break;
      if (take() == '\r' && text_[at_] == '\n') take();
      if (row.malformed) row.cells.clear();
      table_.rows.push_back(row);
    }
    return table_;
  }

 private:
  char take() {
    line_ += text_[at_] == '\r' || (text_[at_] == '\n' && (at_ == 0 || text_[at_ - 1] != '\r')) ? 1 : 0;
    return text_[at_++];
  }

  bool at_cell_end() const { return text_[at_] == dialect_.delimiter || text_[at_] == '\n' || text_[at_] == '\r'; }

  std::optional<std::string> cell(Row& row) {
    const size_t start = dialect_.space_after_delimiter ? text_.find_first_not_of(' ', at_) : at_;
    std::string value;
    if (text_[start] != dialect_.quote) {
      while (!at_cell_end()) value += take();
      return value.empty() ? std::nullopt : std::optional(value);
    }
    at_ = start + 1;
    const int64_t opened = line_;
    while (true) {
      if (at_ >= text_.size()) {
        table_.unclosed_quote_line = opened;
        return value;
      }
      const char c = take();
      if (c == dialect_.quote && text_[at_] != dialect_.quote) break;
      const bool escapes = c == dialect_.quote || (c == dialect_.escape && at_ < text_.size());
      if (escapes && !std::string{dialect_.quote, dialect_.escape, dialect_.delimiter, '\n', '\r'}.contains(text_[at_]))
        value += c;
      value += escapes ? take() : c;
    }
    while (!at_cell_end()) row.malformed |= take() != ' ';
    return value;
  }

  std::string text_;
  Dialect dialect_;
  size_t at_ = 0;
  int64_t line_ = 1;
  Table table_;
};

Table read_in_chunks(const std::string& text, const Dialect& dialect, size_t chunk_size, Workers& workers) {
  Table table;
  CsvChunker chunker(in_memory(text), "");
  run_in_order(workers, [&]() -> Work {
    auto chunk = chunker.next(dialect, 2, chunk_size);
    if (!chunk) return nullptr;
    return [&, chunk]() -> Finish {
      CellCutter cutter(chunk->text.view(), chunk->split, dialect);
      std::vector<Row> rows;
      for (const CsvRow& found : chunk->split.rows) {
        Row& row = rows.emplace_back(chunk->line_of(found), found.malformed);
        for (size_t i = 0; !found.malformed && i < found.cells; ++i) {
          const Cell cell = cutter.cell(found, i);
          row.cells.push_back(cell.is_null() ? std::nullopt : std::optional<std::string>(cell.text()));
        }
      }
      return [&, chunk, rows] {
        table.rows.insert(table.rows.end(), rows.begin(), rows.end());
        table.unclosed_quote_line = chunk->unclosed_quote_line;
      };
    };
  });
  return table;
}

std::string tidy_csv(Random& random, const Dialect& dialect) {
  std::string text;
  for (size_t row = random.below(40); row > 0; --row) {
    for (size_t cell = 1 + random.below(5); cell > 0; --cell) {
      if (random.one_in(3)) {
        text += dialect.quote;
        for (const char c : random.text("abc ,;\"'\r\n", random.one_in(5) ? 150 : 8))
          text.append(c == dialect.quote ? 2 : 1, c);
        text += dialect.quote;
      } else {
        text += random.text("xyz12", 12);
      }
      text += cell > 1 ? std::string(1, dialect.delimiter) : random.pick(std::array{"\n", "\r\n", "\r"});
    }
  }
  return text;
}

TEST(CsvSplitting, AgreesWithThePlainReaderAtEveryChunkSizeAndThreadCount) {
  std::array<Workers, 4> pools = {Workers(1), Workers(2), Workers(3), Workers(8)};
  for_seeds(240, [&](Random& random) {
    const Dialect dialect{.delimiter = random.pick(std::string_view(",;")),
                          .quote = random.pick(std::string_view("\"\"'")),
                          .escape = random.one_in(4) ? '\\' : '\0',
                          .space_after_delimiter = random.one_in(4)};
    std::string text = random.one_in(3) ? random.text("aaaabbbb  ,,;\"'\\\r\n", 600) : tidy_csv(random, dialect);
    for (size_t damage = random.below(3); damage > 0 && !text.empty(); --damage)
      text[random.below(text.size())] = random.pick(std::string_view("\"\\, \n"));
    const Table expected = PlainReader(text, dialect).read();
    for (size_t size = 1; size <= text.size() + 1; size += size < 130 ? 1 : 61) {
      ASSERT_TRUE(read_in_chunks(text, dialect, size, pools[random.below(pools.size())]) == expected)
          << "chunks of " << size << ": " << testing::PrintToString(text);
    }
  });
}

}  // namespace
}  // namespace tablepub
