#include "formats/records/record_reader.h"

#include <arrow/type_traits.h>

#include <algorithm>
#include <map>

#include "core/names.h"
#include "core/text.h"
#include "formats/records/shape.h"
#include "formats/text/column_parser.h"

namespace tablepub {
namespace {

// A batch has a value for each column of each row, however few the records have.
constexpr size_t kMostCells = 1 << 20;

struct FieldFacts {
  std::string name;
  Evidence evidence;
  Shape shape;
  int64_t nested = 0;

  bool is_nested() const { return nested > 0 && nested == evidence.values; }
};

struct Facts {
  std::vector<FieldFacts> fields;
  std::unordered_map<std::string, size_t> positions;
  std::optional<size_t> first_width;
  std::vector<std::string> notes;
  std::optional<BadRow> first_bad;

  void merge(const Facts& later, const std::string& file) {
    if (!first_width) first_width = later.first_width;
    if (!first_bad) first_bad = later.first_bad;
    for (const FieldFacts& field : later.fields) {
      const auto [entry, is_new] = positions.try_emplace(field.name, fields.size());
      if (is_new && fields.size() == kMaxColumns) fail("{} has more than the limit of 20,000 different keys.", file);
      FieldFacts& own = is_new ? fields.emplace_back(field.name) : fields[entry->second];
      own.evidence.merge(field.evidence);
      own.shape.merge(field.shape);
      own.nested += field.nested;
    }
    for (const std::string& note : later.notes) {
      if (!std::ranges::contains(notes, note)) notes.push_back(note);
    }
  }
};

class RecordReader : public FileReader {
 public:
  RecordReader(std::string file, std::function<RecordFormat()> look, const ReadOptions& options, Context& context)
      : file_(std::move(file)), look_(std::move(look)), options_(options), context_(context) {}

  Survey survey(size_t sample_bytes) override {
    format_ = look_();
    facts_ = {};
    const auto stream = format_.start();
    if (auto cut = stream->next(sample_bytes, SIZE_MAX)) facts_.merge(examine(*cut()), file_);
    return describe(stream->ended());
  }

  Survey scan() override {
    facts_ = {};
    run_in_order(context_.workers(), [&, stream = std::shared_ptr(format_.start())]() -> Work {
      context_.check_stop();
      auto cut = stream->next(512 << 10, SIZE_MAX);
      if (!cut) return nullptr;
      return [this, cut = std::move(cut)]() mutable -> Finish {
        const auto records = cut();
        context_.progress().bytes_done += records->batch.source_bytes;
        return [this, facts = examine(*records)] { facts_.merge(facts, file_); };
      };
    });
    return describe(true);
  }

  std::function<Work()> read(FileRequest request, Consumer consume) override {
    const auto job = std::make_shared<std::pair<FileRequest, Consumer>>(std::move(request), std::move(consume));
    const size_t most_records = std::max<size_t>(16, kMostCells / std::max<size_t>(1, job->first.items.size()));
    return [this, job, most_records, stream = std::shared_ptr(format_.start())]() -> Work {
      auto cut = stream->next(job->first.batch_bytes, most_records);
      if (!cut) return nullptr;
      return [this, job, cut = std::move(cut)]() mutable { return job->second(parse(cut(), job->first)); };
    };
  }

 private:
  Facts examine(const Records& records) const {
    Facts facts{.notes = records.notes};
    if (!records.batch.bad.empty()) facts.first_bad = records.batch.bad[0];
    if (records.first_width > 0 || records.count > 0) facts.first_width = records.first_width;
    for (const Records::Field& field : records.fields) {
      FieldFacts& own = facts.fields.emplace_back(field.name);
      EvidenceRules rules{options_, options_.date_format};
      for (const auto& [name, format] : options_.column_date_formats) {
        if (folded(name) == folded(field.name)) rules.date_format = format;
      }
      for (size_t i = 0; i < field.cells.size(); ++i)
        own.evidence.add(field.cells[i], records.originals[field.rows[i]].first, rules);
      if (format_.has_numbers) trust_numbers(own.evidence, options_.decimal);
      for (const uint32_t cell : field.nested) own.shape.add({.text = std::string(field.cells[cell].text())});
      own.nested = std::ssize(field.nested);
    }
    return facts;
  }

  Survey describe(bool complete) {
    Survey survey{.complete = complete, .notes = format_.notes, .dialect = format_.dialect, .style = format_.style};
    survey.notes.insert(survey.notes.end(), facts_.notes.begin(), facts_.notes.end());
    const size_t width = options_.ignore_extra_columns ? facts_.first_width.value_or(0) : facts_.fields.size();
    offered_.clear();
    for (size_t i = 0; i < width; ++i) {
      const FieldFacts& field = facts_.fields[i];
      // Where an object is null, its members are.
      const auto is_member = [start = field.name + '.'](const FieldFacts& other) {
        return other.name.starts_with(start);
      };
      if (options_.flatten && field.evidence.values == 0 && std::ranges::any_of(facts_.fields, is_member)) continue;
      offered_.push_back(i);
      const Type type = field.is_nested() ? field.shape.type() : nullptr;
      const std::string& name = i < format_.names.size() ? format_.names[i] : field.name;
      survey.fields.push_back(type && !is_text(type) ? Survey::Field{.name = name, .type = type}
                                                     : Survey::Field{.name = name, .evidence = field.evidence});
    }
    if (survey.fields.empty() && facts_.first_bad) throw Error(facts_.first_bad->place, facts_.first_bad->why);
    return survey;
  }

  void check_guesses(const Records& records) const {
    bool wrong = std::ranges::any_of(
        records.notes, [&](const std::string& note) { return !std::ranges::contains(facts_.notes, note); });
    for (const Records::Field& field : records.fields) {
      const auto known = facts_.positions.find(field.name);
      if (known == facts_.positions.end()) {
        wrong |= !options_.ignore_extra_columns;
        continue;
      }
      const FieldFacts& facts = facts_.fields[known->second];
      const auto values = [&] { return field.cells.size() - std::ranges::count_if(field.cells, &Cell::is_null); };
      if (facts.is_nested()) wrong |= facts.shape.has_blanks() || values() > field.nested.size();
      if (facts.evidence.values == 0) wrong |= !field.nested.empty() || (options_.flatten && values() > 0);
    }
    if (wrong) throw GuessWrong(fmt::format("the first records of {} do not show all its keys and types", file_));
  }

  Batch parse(const std::shared_ptr<Records>& records, const FileRequest& request) const {
    if (!request.settled) check_guesses(*records);
    Batch batch = std::move(records->batch);
    batch.rows.count = records->count;
    batch.original = [records](int64_t position) { return records->original_at(position); };
    std::vector<const Records::Field*> found(facts_.fields.size());
    std::vector<bool> clipped(options_.ignore_extra_columns ? records->count : 0);
    for (const Records::Field& field : records->fields) {
      const auto known = facts_.positions.find(field.name);
      if (known != facts_.positions.end()) found[known->second] = &field;
      if (clipped.empty() || (known != facts_.positions.end() && known->second < facts_.first_width)) continue;
      for (const uint32_t row : field.rows) clipped[row] = true;
    }
    batch.clipped = std::ranges::count(clipped, true);
    for (const FileRequest::Item& item : request.items) {
      const Records::Field* field = item.field ? found[offered_[*item.field]] : nullptr;
      batch.rows.columns.push_back(field != nullptr ? parse_column(*field, *item.rules, batch)
                                   : item.field     ? null_column(item.rules->type, batch.rows.count)
                                                    : nullptr);
    }
    return batch;
  }

  static ColumnData parse_column(const Records::Field& field, const CellRules& rules, Batch& batch) {
    static constexpr std::array<char, kSlack> kNothing{};
    std::vector<Cell> spread;
    if (std::ssize(field.cells) < batch.rows.count) {
      spread.resize(batch.rows.count, {kNothing.data()});
      for (size_t i = 0; i < field.cells.size(); ++i) spread[field.rows[i]] = field.cells[i];
    }
    const auto parser = ColumnParser::make(rules, batch.rows.count);
    parser->add(spread.empty() ? field.cells : spread);
    for (Misfit& misfit : parser->misfits)
      batch.reject(misfit.row, rules.column, std::move(misfit.value), std::move(misfit.why));
    return parser->finish();
  }

  std::string file_;
  std::function<RecordFormat()> look_;
  const ReadOptions& options_;
  Context& context_;
  RecordFormat format_;
  Facts facts_;
  std::vector<size_t> offered_;  // The facts of each of the survey's fields.
};

}  // namespace

std::unique_ptr<FileReader> make_record_reader(std::string file, std::function<RecordFormat()> look,
                                               const ReadOptions& options, Context& context) {
  return std::make_unique<RecordReader>(std::move(file), std::move(look), options, context);
}

}  // namespace tablepub
