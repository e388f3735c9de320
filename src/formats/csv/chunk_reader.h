#pragma once

#include <memory>
#include <vector>

#include "core/batch.h"
#include "formats/csv/cell_cutter.h"
#include "formats/csv/chunker.h"
#include "formats/csv/layout.h"
#include "formats/format.h"

namespace tablepub {

// What some rows show about their file.
struct CsvFacts {
  std::vector<Evidence> full_rows;
  std::vector<Evidence> short_rows;
  bool bare_value = false;
  bool missing_space = false;
  bool faults = false;            // Malformed rows or an unclosed quote,
  bool backslash_faults = false;  // with a backslash before a quote in them.
  int64_t unclosed_quote_line = 0;

  void merge(const CsvFacts& later);
};

// Makes facts or a batch out of one chunk, on a worker.
class ChunkReader {
 public:
  ChunkReader(std::shared_ptr<const CsvChunk> chunk, const std::string& file, const CsvLayout& layout,
              const ReadOptions& options);

  CsvFacts examine() &&;
  Batch parse(const FileRequest& request) &&;

 private:
  void sort_rows();
  bool has_value_from(const CsvRow& row, size_t column, size_t end);
  void set_aside(const CsvRow& row, std::string why);
  void note_fault(std::string_view text);
  void check_guesses();
  // Calls visit(rows) for runs of the kept rows that fit in the cache together.
  void for_each_tile(const auto& visit);

  std::shared_ptr<const CsvChunk> chunk_;
  const std::string& file_;
  const CsvLayout& layout_;
  const ReadOptions& options_;
  CellCutter cutter_;
  std::vector<CsvRow> kept_;
  Batch batch_;
  CsvFacts facts_;
};

}  // namespace tablepub
