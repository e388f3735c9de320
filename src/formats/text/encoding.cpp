#include "formats/text/encoding.h"

#include <iconv.h>
#include <simdutf.h>

#include <cerrno>
#include <map>

#include "core/error.h"
#include "core/text.h"

namespace tablepub {

Transcoder::Transcoder(const std::string& from, const std::string& to, std::string_view option)
    : handle_(nullptr, [](void* handle) { return iconv_close(static_cast<iconv_t>(handle)); }) {
  // A suffix such as //IGNORE would let iconv change values.
  iconv_t handle = (from + to).contains('/') ? nullptr : iconv_open(to.c_str(), from.c_str());
  if (handle == nullptr || reinterpret_cast<intptr_t>(handle) == -1) {
    wrong_usage("{}: unknown encoding {}. The usual ones are utf-8, utf-16, windows-1252 and latin1.", option,
                in_quotes(from == "UTF-8" ? to : from));
  }
  handle_.reset(handle);
}

Transcoder::Stop Transcoder::convert(std::string_view& text, Bytes& out) {
  char* in = const_cast<char*>(text.data());
  size_t in_left = text.size();
  size_t out_left = text.size() * 4 + 16;
  char* to = out.room(out_left);
  const size_t result = iconv(static_cast<iconv_t>(handle_.get()), &in, &in_left, &to, &out_left);
  const bool incomplete = errno == EINVAL;
  out.end_at(to);
  text.remove_prefix(text.size() - in_left);
  if (result == 0) return Stop::kDone;
  return result == static_cast<size_t>(-1) && incomplete ? Stop::kIncomplete : Stop::kInvalid;
}

std::string encoding_name(std::string_view given) {
  static const std::map<std::string, std::string> kSpellings = {{"", "UTF-8"},
                                                                {"utf8", "UTF-8"},
                                                                {"utf8sig", "UTF-8-SIG"},
                                                                {"utf8bom", "UTF-8-SIG"},
                                                                {"utf16", "UTF-16"},
                                                                {"utf16le", "UTF-16LE"},
                                                                {"utf16be", "UTF-16BE"},
                                                                {"utf32", "UTF-32"},
                                                                {"latin1", "ISO-8859-1"},
                                                                {"macroman", "MACINTOSH"}};
  const auto known = kSpellings.find(replace_all(replace_all(ascii_lower(given), "-", ""), "_", ""));
  return known == kSpellings.end() ? std::string(given) : known->second;
}

size_t valid_utf8_prefix(std::string_view text) {
  return simdutf::validate_utf8_with_errors(text.data(), text.size()).count;
}

}  // namespace tablepub
