#include "formats/csv/csv_reader.h"

#include "core/names.h"
#include "core/text.h"
#include "formats/csv/chunk_reader.h"

namespace tablepub {
namespace {

std::string character_name(char c) {
  if (c == 0) return "none";
  return c == '\t' ? "tab" : c == ' ' ? "space" : printable(std::string(1, c));
}

// Short rows may widen a type, as 2.5 does among integers. Those that would make it text are not to be trusted.
bool are_alike(const Evidence& full, const Evidence& partial) {
  const auto numbers = [](const Evidence& evidence) { return evidence.first_text_line == 0; };
  const auto dates = [](const Evidence& evidence) { return evidence.first_undated_line == 0; };
  return (numbers(full) && numbers(partial)) || (dates(full) && dates(partial)) || full.values == 0;
}

class CsvReader : public FileReader {
 public:
  CsvReader(InputFile file, const ReadOptions& options, Context& context, char usual_delimiter)
      : file_(std::move(file)), options_(options), context_(context), usual_delimiter_(usual_delimiter) {}

  Survey survey(size_t sample_bytes) override {
    layout_ = find_layout(file_, options_, usual_delimiter_, std::min<size_t>(sample_bytes, 64 << 10));
    bool complete = true;
    const CsvFacts facts = examine_until_sure([&] {
      auto chunk = start()->next(layout_.dialect, layout_.full_width, sample_bytes);
      complete = !chunk || chunk->last;
      return chunk ? ChunkReader(chunk, file_.name, layout_, options_).examine() : CsvFacts();
    });
    return describe(facts, complete);
  }

  Survey scan() override {
    return describe(examine_until_sure([&] { return examine_all(); }), true);
  }

  std::function<Work()> read(FileRequest request, Consumer consume) override {
    const size_t size = chunk_bytes(request.batch_bytes);
    const auto job = std::make_shared<std::pair<FileRequest, Consumer>>(std::move(request), std::move(consume));
    return [this, size, job, chunker = start()]() -> Work {
      auto chunk = chunker->next(layout_.dialect, layout_.full_width, size);
      if (!chunk) return nullptr;
      return [this, job, chunk = std::move(chunk)]() mutable {
        Batch batch = ChunkReader(std::move(chunk), file_.name, layout_, options_).parse(job->first);
        return job->second(std::move(batch));
      };
    };
  }

 private:
  std::shared_ptr<CsvChunker> start() const {
    auto chunker = std::make_shared<CsvChunker>(file_, options_.encoding);
    chunker->skip_bytes(layout_.data_offset);
    return chunker;
  }

  // Each column of a batch has a fixed cost, so wide files get larger chunks.
  size_t chunk_bytes(size_t wanted) const { return std::max(wanted, std::min<size_t>(layout_.width * 8192, 8 << 20)); }

  CsvFacts examine_all() {
    CsvFacts all;
    const auto chunker = start();
    run_in_order(context_.workers(), [&]() -> Work {
      context_.check_stop();
      auto chunk = chunker->next(layout_.dialect, layout_.full_width, chunk_bytes(1 << 20));
      if (!chunk) return nullptr;
      return [&, chunk]() -> Finish {
        context_.progress().bytes_done += chunk->file_bytes;
        return [&, facts = ChunkReader(chunk, file_.name, layout_, options_).examine()] { all.merge(facts); };
      };
    });
    return all;
  }

  // Corrects the layout where rows contradict it. Each correction happens at most once.
  CsvFacts examine_until_sure(const std::function<CsvFacts()>& examine) {
    Dialect& dialect = layout_.dialect;
    CsvFacts facts = examine();
    if (facts.backslash_faults) {
      dialect.escape = '\\';
      if (CsvFacts escaped = examine(); escaped.faults) {
        dialect.escape = 0;
      } else {
        facts = std::move(escaped);
      }
    }
    while (facts.missing_space || facts.bare_value) {
      dialect.space_after_delimiter &= !facts.missing_space;
      dialect.quotes_everything &= !facts.bare_value;
      facts = examine();
    }
    if (facts.unclosed_quote_line > 0) refuse_unclosed_quote(file_.name, facts.unclosed_quote_line);
    facts.full_rows.resize(layout_.names.size());
    for (size_t i = 0; i < facts.full_rows.size(); ++i) {
      Evidence& evidence = facts.full_rows[i];
      if (i < facts.short_rows.size() && are_alike(evidence, facts.short_rows[i])) evidence.merge(facts.short_rows[i]);
      if (evidence.values > 0 || evidence.null_words > 0) layout_.width = std::max(layout_.width, i + 1);
    }
    return facts;
  }

  Survey describe(const CsvFacts& facts, bool complete) const {
    const Dialect& dialect = layout_.dialect;
    Survey survey{.complete = complete, .region = dialect.region(), .notes = layout_.notes};
    for (size_t i = 0; i < layout_.width; ++i)
      survey.fields.push_back({.name = layout_.names[i], .evidence = facts.full_rows[i]});
    survey.dialect = {
        {"encoding", ascii_lower(layout_.encoding)},   {"delimiter", character_name(dialect.delimiter)},
        {"quote", character_name(dialect.quote)},      {"escape", character_name(dialect.escape)},
        {"header", layout_.has_header ? "yes" : "no"}, {"skip-rows", std::to_string(layout_.skipped_lines)}};
    if (dialect.quote != '"' || dialect.escape != 0 || dialect.space_after_delimiter) {
      survey.style.reset();
      return survey;
    }
    const bool commas = std::ranges::any_of(facts.full_rows, [](const Evidence& evidence) {
      return evidence.with_comma.proven && evidence.with_comma.count == evidence.values;
    });
    survey.style = {.delimiter = dialect.delimiter,
                    .decimal = commas ? ',' : '\0',
                    .encoding = layout_.encoding,
                    .crlf = layout_.crlf,
                    .quote_all = dialect.quotes_everything};
    return survey;
  }

  InputFile file_;
  const ReadOptions& options_;
  Context& context_;
  char usual_delimiter_;
  CsvLayout layout_;
};

}  // namespace

std::unique_ptr<FileReader> open_csv(InputFile file, const ReadOptions& options, Context& context,
                                     const FormatChoice& choice) {
  return std::make_unique<CsvReader>(std::move(file), options, context, choice.format->name == "tsv" ? '\t' : ',');
}

}  // namespace tablepub
