#include "formats/json/json_reader.h"

#include "core/text.h"
#include "formats/json/json_cutter.h"
#include "formats/records/record_reader.h"

namespace tablepub {
namespace {

struct JsonLayout {
  bool by_lines = false;
  bool counts_lines = true;  // Else records share lines, and are told by their numbers.
};

class JsonStream : public RecordStream {
 public:
  JsonStream(const InputFile& file, const ReadOptions& options, JsonLayout layout)
      : options_(options),
        layout_(layout),
        file_(file.name, layout.counts_lines),
        chunker_(file, options.encoding, options.record_path, layout.by_lines) {}

  Cut next(size_t bytes, size_t most_records) override {
    JsonChunk chunk = chunker_.next(bytes, most_records);
    if (chunk.records.empty()) return nullptr;
    const bool alone =
        position_ == 0 && chunk.records.size() == 1 && options_.record_path.empty() && ended() && !chunker_.met_array();
    std::vector<int64_t> positions;
    for (const JsonChunk::Span& record : chunk.records)
      positions.push_back(position_ = std::max(position_ + 1, layout_.counts_lines ? record.line : 0));
    return [&options = options_, file = file_, alone, chunk = std::move(chunk),
            positions = std::move(positions)]() mutable {
      auto records = cut_json(std::move(chunk), file, positions, options);
      for (size_t i = 0; alone && i < records->fields.size(); ++i) {
        const Records::Field& field = records->fields[i];
        if (field.nested.empty() || !field.cells[0].text().substr(0, 200).contains("[{")) continue;
        records->notes.push_back(
            fmt::format("{} is one object, and so one row. If the rows are under {}, say where with --record-path.",
                        file.file(), in_quotes(field.name)));
      }
      return records;
    };
  }

  bool ended() override { return chunker_.ended(); }

 private:
  const ReadOptions& options_;
  JsonLayout layout_;
  Origins file_;
  JsonChunker chunker_;
  int64_t position_ = 0;
};

// In JSON Lines a broken record spoils only its line, so that is the reading wherever the first line allows it.
RecordFormat look(const InputFile& file, const ReadOptions& options) {
  JsonChunker values(file, options.encoding, options.record_path, /*by_lines=*/false);
  const JsonChunk first = values.next(0, 1);
  if (first.records.empty() && !values.met_array() && options.record_path.empty()) fail("{} is empty.", file.name);
  JsonLayout layout;
  if (!first.records.empty() && !values.met_array() && options.record_path.empty()) {
    const JsonChunk line = JsonChunker(file, options.encoding, {}, /*by_lines=*/true).next(0, 1);
    const uint32_t end = first.records[0].end;
    layout.by_lines =
        line.records[0].end >= end &&
        line.text.view().substr(end, line.records[0].end - end).find_first_not_of(" \t\r") == std::string_view::npos;
  }
  if (!layout.by_lines && !first.records.empty()) {
    const JsonChunk second = values.next(0, 1);
    layout.counts_lines = second.records.empty() || second.records[0].line > first.records[0].line;
  }
  RecordFormat format{.start = [file, &options, layout] { return std::make_unique<JsonStream>(file, options, layout); },
                      .dialect = {{"encoding", ascii_lower(values.encoding())},
                                  {"layout", values.met_array() ? "array"
                                             : layout.by_lines  ? "lines"
                                                                : "objects"}},
                      .has_numbers = true};
  if ((values.met_array() || layout.by_lines) && values.encoding() == "UTF-8")
    format.style = {.json_array = values.met_array()};
  return format;
}

}  // namespace

std::unique_ptr<FileReader> open_json(InputFile file, const ReadOptions& options, Context& context,
                                      const FormatChoice& /*choice*/) {
  const std::string name = file.name;
  return make_record_reader(name, [file = std::move(file), &options] { return look(file, options); }, options, context);
}

}  // namespace tablepub
