#include "formats/xlsx/xml_part.h"

#include <simdutf.h>

#include "formats/limits.h"
#include "formats/xlsx/number_format.h"

namespace tablepub::xlsx {
namespace {

constexpr size_t kNone = std::string_view::npos;

// std::string_view::find stops at each <.
size_t find(std::string_view text, std::string_view wanted, size_t from = 0) {
  const void* found =
      from >= text.size() ? nullptr : memmem(&text[from], text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? kNone : static_cast<const char*>(found) - text.data();
}

bool ends_name(char c) { return c == '>' || c == '/' || static_cast<uint8_t>(c) <= ' '; }

}  // namespace

void parse_xml(pugi::xml_document& document, Bytes& text, const std::string& file) {
  constexpr unsigned kOptions = pugi::parse_escapes | pugi::parse_cdata | pugi::parse_eol | pugi::parse_ws_pcdata |
                                pugi::parse_embed_pcdata | pugi::parse_fragment;
  // The parser would take a zero byte for the end.
  if (text.view().contains('\0')) fail("{} is damaged: its XML has a zero byte.", file);
  text.append({"\0", 1});
  const auto result = document.load_buffer_inplace(text.data(), text.size(), kOptions, pugi::encoding_utf8);
  if (!result) fail("{} is damaged: its XML is not well-formed ({}).", file, result.description());
}

pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) { return has_name(node, name); });
}

std::string_view text_of(pugi::xml_node element, std::string& joined) {
  pugi::xml_node part = element.first_child();
  if (!part) return element.value();
  for (joined = element.value(); !part.empty(); part = part.next_sibling()) joined += part.value();
  return joined;
}

std::string_view rich_text_of(pugi::xml_node element, std::string& joined) {
  const pugi::xml_node first = element.first_child();
  if (!first.next_sibling() && has_name(first, "t")) return unescaped(text_of(first, joined), joined);
  std::string all;
  for (const pugi::xml_node part : element.children())
    all += text_of(has_name(part, "r") ? child(part, "t") : has_name(part, "t") ? part : pugi::xml_node(), joined);
  joined = std::move(all);
  return unescaped(joined, joined);
}

std::string_view unescaped(std::string_view text, std::string& joined) {
  if (!text.contains("_x")) return text;
  std::string plain;
  while (!text.empty()) {
    std::u16string units;
    for (std::string_view rest = text; const auto unit = escaped_unit(rest); rest.remove_prefix(7)) {
      units += *unit;
      if (*unit < 0xD800 || *unit > 0xDBFF || units.size() == 2) break;
    }
    std::array<char, 8> character{};
    const size_t size = simdutf::convert_utf16_to_utf8(units.data(), units.size(), character.data());
    plain += size > 0 ? std::string_view(character.data(), size) : text.substr(0, 1);
    text.remove_prefix(size > 0 ? 7 * units.size() : 1);
  }
  joined = std::move(plain);
  return joined;
}

ElementChunker::ElementChunker(const InputFile& file, std::string_view parent, std::string_view element)
    : name_(file.name), stream_(file, "") {
  // The parent's tag tells the prefix.
  for (size_t from = 0; start_.empty();) {
    const std::string_view text = text_.view();
    const size_t open = text.find('<', from);
    const size_t close = text.find('>', open);
    if (close == kNone) {
      from = std::min(open, text.size());
      if (!read_more(std::max<size_t>(4 << 10, text.size()))) fail("{} is damaged: it has no {}.", name_, parent);
      continue;
    }
    from = close + 1;
    const std::string_view name(&text[open + 1], std::find_if(&text[open + 1], &text[close], ends_name));
    const std::string_view prefix = name.substr(0, name.find(':') + 1);
    if (name.substr(prefix.size()) != parent) continue;
    start_ = fmt::format("<{}{}", prefix, element);
    end_ = fmt::format("</{}", name);
    ended_ = text[close - 1] == '/';
    Bytes rest;
    rest.append(text.substr(from));
    text_ = std::move(rest);
  }
}

bool ElementChunker::read_more(size_t bytes) {
  if (text_.size() > kMaxRowBytes) fail("{}: an element is longer than the limit of 100 MB.", name_);
  const size_t got = stream_.read(text_.room(bytes), bytes);
  text_.resize(text_.size() + got);
  return got > 0;
}

size_t ElementChunker::last_start(std::string_view text) const {
  size_t at = text.rfind(start_);
  while (at != kNone && (at + start_.size() == text.size() || !ends_name(text[at + start_.size()])))
    at = at == 0 ? kNone : text.rfind(start_, at - 1);
  return at;
}

Bytes ElementChunker::next(size_t bytes) {
  if (ended_) return {};
  size_t cut = kNone;
  for (bool more = true; cut == kNone || cut == 0;) {
    if (!more) fail("{} is cut off: its XML ends early.", name_);
    more = read_more(std::max(bytes, text_.size()));
    cut = find(text_.view(), end_);
    ended_ = cut != kNone;
    if (ended_) break;
    cut = last_start(text_.view());
  }
  Bytes run = std::exchange(text_, {});
  text_.append(run.view().substr(cut));
  run.resize(cut);
  // The archive's checksum is checked at the very end.
  for (bool more = ended_; more; more = read_more(64 << 10)) text_.clear();
  return run;
}

}  // namespace tablepub::xlsx
