#include "formats/json/json_chunker.h"

#include <algorithm>

#include "core/text.h"
#include "formats/records/records.h"
#include "formats/text/nested_text.h"

namespace tablepub {

JsonChunker::JsonChunker(const InputFile& file, const std::string& encoding, std::vector<std::string> path,
                         bool by_lines)
    : name_(file.name), stream_(file, encoding), path_(std::move(path)), by_lines_(by_lines) {}

void JsonChunker::refuse(int64_t line, const std::string& why) const {
  throw Error({.file = name_, .line = line}, why);
}

bool JsonChunker::read_more() {
  if (text_.size() - value_start_ > kMaxRowBytes + step_) {
    refuse(
        line_,
        "a record is longer than the limit of 100 MB. If it wraps the records, say where they are with --record-path.");
  }
  const size_t got = stream_.read(text_.room(step_), step_);
  text_.resize(text_.size() + got);
  return got > 0;
}

int JsonChunker::peek(bool commas) {
  for (; at_ < text_.size() || read_more(); ++at_) {
    const char c = text_.data()[at_];
    line_ += c == '\n' ? 1 : 0;
    // Files that were joined may each have a byte-order mark.
    if (commas && text_.view().substr(at_).starts_with("\xEF\xBB\xBF")) {
      at_ += 2;
    } else if (c != ' ' && c != '\n' && c != '\r' && c != '\t' && (c != ',' || !commas)) {
      return static_cast<uint8_t>(c);
    }
  }
  return -1;
}

// Only quotes and brackets count here. What is between them is checked on a worker.
void JsonChunker::skip_value() {
  static constexpr auto kMatters = [] {
    std::array<bool, 256> matters{};
    for (const char c : std::string_view("\"\\{}[]\n")) matters[c] = true;
    return matters;
  }();
  const int64_t first_line = line_;
  value_start_ = at_;
  if (!std::string_view("\"{[").contains(text_.data()[at_])) {
    for (++at_; (at_ < text_.size() || read_more()) && !std::string_view(",]} \t\r\n").contains(text_.data()[at_]);)
      ++at_;
    return;
  }
  bool quoted = false;
  for (int64_t depth = 0; at_ < text_.size() || read_more();) {
    const char* next =
        std::find_if(text_.data() + at_, text_.data() + text_.size(), [](uint8_t c) { return kMatters[c]; });
    at_ = next - text_.data();
    if (at_ == text_.size()) continue;
    ++at_;
    if (*next == '\n' && quoted) refuse(line_, "a string does not end on its line. Write a line break as \\n.");
    if (*next == '\n') ++line_;
    if (*next == '\\' && (at_ < text_.size() || read_more())) {
      ++at_;
      continue;
    }
    quoted ^= *next == '"';
    if (!quoted) depth += *next == '{' || *next == '[' ? 1 : *next == '}' || *next == ']' ? -1 : 0;
    if (!quoted && depth == 0) return;
  }
  refuse(first_line, "the value that starts here never ends. The file may be cut off.");
}

void JsonChunker::skip_line() {
  value_start_ = at_;
  do {
    at_ = std::min(text_.size(), text_.view().find('\n', at_));
  } while (at_ == text_.size() && read_more());
}

// Takes one step through a wrapper object. Returns whether a record comes next.
bool JsonChunker::enter_wrapper(int next) {
  if (depth_ == 0 || next == '}') {
    if (depth_ == 0 && next != '{') refuse(line_, "--record-path needs an object here.");
    depth_ += next == '{' ? 1 : -1;
    ++at_;
    return false;
  }
  skip_value();
  const auto key = split_list(fmt::format("[{}]", text_.view().substr(value_start_, at_ - value_start_)));
  if (next != '"' || !key || peek(false) != ':') refuse(line_, "this is not JSON: a key and a colon should come here.");
  ++at_;
  next = peek(false);
  const std::string name = key->at(0).text.value_or("");
  const bool leads = name == path_[depth_ - 1] && (next == '{' || (next == '[' && depth_ == path_.size()));
  if (!leads) {
    if (!met_path_ && other_keys_.size() < 20) other_keys_.push_back(printable(name));
    if (next >= 0) skip_value();
    return false;
  }
  const bool arrived = depth_ == path_.size();
  met_path_ |= arrived;
  if (arrived && next == '{') return true;
  in_array_ = arrived;
  depth_ += arrived ? 0 : 1;
  ++at_;
  return false;
}

bool JsonChunker::find_record() {
  for (int next = 0; !at_record_ && (next = peek(true)) >= 0;) {
    if (by_lines_ || (in_array_ && next != ']')) {
      at_record_ = true;
    } else if (in_array_ || (path_.empty() && next == '[')) {
      in_array_ = !in_array_;
      met_array_ = true;
      ++at_;
    } else {
      at_record_ = path_.empty() || enter_wrapper(next);
    }
  }
  if (at_record_) return true;
  if (in_array_ || depth_ > 0) refuse(line_, "the file ends before its last bracket. It may be cut off.");
  if (!path_.empty() && !met_path_)
    fail("{} has no records at --record-path {}. It has {}.", name_, join(path_, "."), list_some(other_keys_));
  return false;
}

JsonChunk JsonChunker::next(size_t bytes, size_t most_records) {
  step_ = std::clamp<size_t>(bytes / 8, 4 << 10, 64 << 10);
  text_.room(bytes + 2 * step_);
  JsonChunk chunk;
  while ((at_ < bytes || chunk.records.empty()) && chunk.records.size() < most_records && find_record()) {
    const int64_t line = line_;
    by_lines_ ? skip_line() : skip_value();
    chunk.records.push_back({static_cast<uint32_t>(value_start_), static_cast<uint32_t>(at_), line});
    at_record_ = false;
  }
  chunk.text = std::exchange(text_, {});
  text_.room(bytes + 2 * step_);
  text_.append(chunk.text.view().substr(at_));
  at_ = value_start_ = 0;
  chunk.file_bytes = stream_.file_position() - file_position_;
  file_position_ += chunk.file_bytes;
  return chunk;
}

}  // namespace tablepub
