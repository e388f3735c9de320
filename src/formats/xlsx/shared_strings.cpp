#include "formats/xlsx/shared_strings.h"

#include <algorithm>

#include "core/error.h"

namespace tablepub::xlsx {

void SharedStrings::end_page(std::string& texts, std::vector<uint32_t>& offsets) {
  if (offsets.size() == 1) return;
  texts.append(reinterpret_cast<const char*>(offsets.data()), offsets.size() * sizeof(uint32_t));
  Page& page = pages_.emplace_back(count_, offsets.size() - 1, texts.size(), file_size_);
  count_ += page.count;
  bytes_ += page.size;
  if (bytes_ <= context_.row_budget() / 3) {
    page.bytes = texts;
  } else {
    if (!file_) file_ = File::temporary(context_.temp_dir());
    file_.write(texts);
    file_size_ += page.size;
  }
  texts.clear();
  offsets.resize(1);
}

bool SharedStrings::read_more() {
  constexpr size_t kPageBytes = 8 << 10;
  context_.check_stop();
  if (!part_) return false;
  if (!chunker_) chunker_.emplace(*part_, "sst", "si");
  if (chunker_->ended()) return false;
  Bytes xml = chunker_->next(128 << 10);
  pugi::xml_document document;
  parse_xml(document, xml, part_->name);
  std::string texts;
  std::string joined;
  std::vector<uint32_t> offsets = {0};
  for (const pugi::xml_node item : document.children()) {
    if (!has_name(item, "si")) continue;
    texts += rich_text_of(item, joined);
    offsets.push_back(texts.size());
    if (texts.size() + offsets.size() * sizeof(uint32_t) >= kPageBytes) end_page(texts, offsets);
  }
  end_page(texts, offsets);
  return true;
}

void SharedStrings::finish() {
  while (chunker_ && read_more()) continue;
}

std::string_view SharedStrings::bytes_of(size_t page) {
  if (!pages_[page].bytes.empty()) return pages_[page].bytes;
  auto& [number, bytes] = loaded_[page % loaded_.size()];
  if (bytes.empty() || number != page) {
    number = page;
    bytes = std::string(pages_[page].size, '\0');
    file_.read_at(pages_[page].offset, bytes);
  }
  return bytes;
}

std::optional<std::string_view> SharedStrings::at(uint64_t index) {
  while (index >= count_) {
    if (!read_more()) return std::nullopt;
  }
  if (index - pages_[last_page_].first >= pages_[last_page_].count)
    last_page_ = std::ranges::upper_bound(pages_, index, {}, &Page::first) - pages_.begin() - 1;
  const Page& page = pages_[last_page_];
  const std::string_view bytes = bytes_of(last_page_);
  const char* offset = bytes.end() - (page.first + page.count + 1 - index) * sizeof(uint32_t);
  return std::string_view(bytes.data() + load<uint32_t>(offset),
                          bytes.data() + load<uint32_t>(offset + sizeof(uint32_t)));
}

}  // namespace tablepub::xlsx
