#include "formats/text/text_packer.h"

#include "core/error.h"
#include "formats/codecs.h"
#include "formats/text/text_stream.h"

namespace tablepub {

std::shared_ptr<arrow::Buffer> pack_text(Bytes text, const std::string& compression) {
  if (compression.empty()) return text.release();
  Bytes packed;
  compress(compression, text.view(), packed);
  return packed.release();
}

std::string pack_text(std::string_view text, const std::string& compression) {
  Bytes bytes;
  bytes.append(text);
  return pack_text(std::move(bytes), compression)->ToString();
}

bool ends_its_line(const InputFile& file, const std::string& encoding) {
  TextStream stream(file, encoding);
  std::string block(1 << 20, '\0');
  char last = '\n';
  while (const size_t size = stream.read(block.data(), block.size())) last = block[size - 1];
  return last == '\n' || last == '\r';
}

std::string end_of_plain_file(const InputFile& file) {
  if (const TextStream stream(file, ""); stream.compressed() || stream.encoding() != "UTF-8")
    fail("cannot add to {}: rows go before its end, which needs plain UTF-8. Use a folder, or --mode replace.",
         file.name);
  const int64_t size = std::min<int64_t>(file.size, 64 << 10);
  return unwrap(file.open()->ReadAt(file.size - size, size), file.name)->ToString();
}

}  // namespace tablepub
