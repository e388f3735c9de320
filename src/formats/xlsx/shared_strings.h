#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/context.h"
#include "drives/local/file.h"
#include "formats/xlsx/xml_part.h"

namespace tablepub::xlsx {

// The texts that a workbook's cells refer to by number. They are read only as far as cells ask for them, and those
// beyond a share of the job's memory are kept in a temporary file.
class SharedStrings {
 public:
  SharedStrings(std::optional<InputFile> part, const Context& context) : part_(std::move(part)), context_(context) {}

  // Nothing if there is no such text. It lasts until the next call, and the caller holds the mutex.
  std::optional<std::string_view> at(uint64_t index);

  // Reads what is left, since only then is the checksum known to be right.
  void finish();

  std::mutex mutex;

 private:
  // Some texts, followed by where each starts and where the last ends.
  struct Page {
    uint64_t first = 0;
    uint32_t count = 0;
    uint32_t size = 0;
    int64_t offset = 0;  // In the file, unless `bytes` has them.
    std::string bytes;
  };

  bool read_more();
  void end_page(std::string& texts, std::vector<uint32_t>& offsets);
  std::string_view bytes_of(size_t page);

  std::optional<InputFile> part_;
  const Context& context_;
  std::optional<ElementChunker> chunker_;
  std::vector<Page> pages_;
  size_t last_page_ = 0;
  uint64_t count_ = 0;
  int64_t bytes_ = 0;
  File file_;
  int64_t file_size_ = 0;
  std::array<std::pair<size_t, std::string>, 256> loaded_;
};

}  // namespace tablepub::xlsx
