#include "sources/file_source.h"

#include <algorithm>
#include <deque>

#include "core/text.h"
#include "formats/text/convert.h"
#include "sources/find_files.h"
#include "sources/merged_schema.h"

namespace tablepub {
namespace {

class FileSource : public Source {
 public:
  explicit FileSource(Context& context) : context_(context), options_(context.job().read), schema_(options_) {
    check_date_format(options_.date_format);
    for (const auto& [column, format] : options_.column_date_formats) check_date_format(format);
    for (FoundFile& found : find_files(context)) {
      size_ += found.file.size;
      files_.push_back({.found = std::move(found)});
    }
    look(/*whole=*/false);
  }

  const Columns& columns() const override { return schema_.columns(); }
  bool settled() const override { return settled_; }
  std::vector<Assignment> dialect() const override { return dialect_; }
  int64_t size() const override { return size_; }

  void settle() override {
    if (!settled_) look(/*whole=*/true);
  }

  std::vector<std::string> files() const override {
    std::vector<std::string> paths;
    for (const SourceFile& file : files_) {
      if (!file.found.path.empty() && (paths.empty() || paths.back() != file.found.path))
        paths.push_back(file.found.path);
    }
    return paths;
  }

  std::vector<std::string> notes(const ReadPlan& plan) const override {
    std::vector<std::string> notes = schema_.notes();
    std::vector<std::string> with_null_words;
    for (size_t i = 0; i < plan.columns.size(); ++i) {
      const auto note = schema_.doubt_note(plan.columns[i].column);
      if (note && plan.columns[i].choice == Choice::kSource) notes.push_back(*note);
      if (rules_[i].met_null_word) with_null_words.push_back(printable(rules_[i].column));
    }
    if (!with_null_words.empty()) {
      notes.push_back(fmt::format("read words such as NA and NULL as NULL in {}. --null sets the list.",
                                  list_some(with_null_words)));
    }
    return notes;
  }

  void read(const ReadPlan& plan, const Consumer& consume) override {
    const bool sure = settled_ || plan.trust_guesses;
    make_rules(plan, sure);
    start_pass("reading");
    auto file = files_.begin();
    std::function<Work()> next;
    run_in_order(context_.workers(), [&]() -> Work {
      while (true) {
        context_.check_stop();
        if (Work work = next ? next() : nullptr) return work;
        if (file == files_.end()) return nullptr;
        expect_after(file - files_.begin());
        next = read_file(*file++, plan, sure, consume);
      }
    });
  }

 private:
  struct SourceFile {
    FoundFile found;
    std::unique_ptr<FileReader> reader;
    std::vector<uint32_t> column_of_field;
    std::vector<std::pair<uint32_t, std::optional<std::string>>> folder_values;
  };

  // Hides the wait for a server behind the work on earlier files.
  void expect_after(size_t current) const {
    constexpr size_t kAhead = 32;
    for (size_t i = current == 0 ? 0 : current + kAhead; i <= current + kAhead && i < files_.size(); ++i) {
      if (const auto& expect = files_[i].found.file.expect) expect();
    }
  }

  void start_pass(const char* phase) {
    context_.progress().phase = phase;
    context_.progress().bytes_total = size_;
    context_.progress().bytes_done = 0;
  }

  // Surveys the files side by side. With `whole`, those too large for a survey are then scanned, each in parallel.
  void look(bool whole) {
    // A wrong guess costs a second pass, so the first files get a longer look.
    constexpr size_t kFirstFiles = 4;
    start_pass(whole ? "checking types" : "opening");
    schema_ = MergedSchema(options_);
    settled_ = true;
    size_t next = 0;
    run_in_order(context_.workers(), [&]() -> Work {
      context_.check_stop();
      if (next == files_.size()) return nullptr;
      expect_after(next);
      const size_t sample = next < kFirstFiles ? 512 << 10 : whole ? 128 << 10 : 4 << 10;
      return [this, whole, sample, &file = files_[next++]]() -> Finish {
        const FormatChoice choice = format_of_input(file.found.file, options_.format);
        file.reader = choice.format->open(file.found.file, options_, context_, choice);
        return [this, whole, &file, choice, survey = file.reader->survey(sample)]() mutable {
          if (whole && !survey.complete) survey = file.reader->scan();
          add(file, *choice.format, survey);
        };
      };
    });
    schema_.finish();
  }

  void add(SourceFile& file, const Format& format, const Survey& survey) {
    const std::string& name = file.found.file.name;
    if (&file == &files_.front()) {
      dialect_ = survey.dialect;
      dialect_.emplace(dialect_.begin(), "format", format.name);
    }
    settled_ &= survey.complete;
    file.column_of_field = schema_.add_file(name, survey);
    file.folder_values.clear();
    for (const hive::Partition& partition : hive::partitions_of(name)) {
      const auto in_file = [&](const Survey::Field& field) { return equals_ignoring_case(field.name, partition.name); };
      if (std::ranges::none_of(survey.fields, in_file))
        file.folder_values.emplace_back(schema_.add_partition(partition), partition.value);
    }
  }

  void make_rules(const ReadPlan& plan, bool sure) {
    rules_.clear();
    for (const Wanted& wanted : plan.columns) {
      const Column& column = columns()[wanted.column];
      const Inference& inference = schema_.inference(wanted.column);
      const bool guessed = wanted.choice == Choice::kSource && !sure;
      if (guessed && inference.is_open())
        throw GuessWrong(fmt::format("the first rows do not settle column {}", in_quotes(column.name)));
      CellRules& rules = rules_.emplace_back();
      rules.column = column.name;
      rules.type = wanted.type;
      rules.choice = wanted.choice;
      rules.settled = sure;
      rules.no_values_yet = guessed && !inference.has_values;
      rules.reading = inference.reading;
      rules.options = &options_;
    }
  }

  std::function<Work()> read_file(const SourceFile& file, const ReadPlan& plan, bool sure, const Consumer& consume) {
    std::vector<std::optional<size_t>> field_of(columns().size());
    for (size_t field = 0; field < file.column_of_field.size(); ++field) field_of[file.column_of_field[field]] = field;
    FileRequest request{.batch_bytes = plan.batch_bytes, .settled = sure};
    for (size_t i = 0; i < plan.columns.size(); ++i)
      request.items.push_back({field_of[plan.columns[i].column], &rules_[i]});
    return file.reader->read(std::move(request), [this, &file, &plan, &consume](Batch batch) {
      for (size_t i = 0; i < plan.columns.size(); ++i) {
        if (!batch.rows.columns[i])
          batch.rows.columns[i] = absent_column(file, plan.columns[i].column, rules_[i], batch);
      }
      batch.origins.file_number = &file - files_.data();
      context_.progress().bytes_done += batch.source_bytes;
      return consume(std::move(batch));
    });
  }

  static ColumnData absent_column(const SourceFile& file, size_t column, const CellRules& rules, Batch& batch) {
    for (const auto& [supplied, text] : file.folder_values) {
      if (supplied != column || !text) continue;
      Batch trial;
      trial.rows.count = 1;
      const ColumnData value = convert_column(single_text(*text), rules, trial);
      for (int64_t row = 0; !trial.bad.empty() && row < batch.rows.count; ++row)
        batch.reject(row, rules.column, text, trial.bad[0].why);
      return repeat_value(value, batch.rows.count);
    }
    return null_column(rules.type, batch.rows.count);
  }

  Context& context_;
  const ReadOptions& options_;
  std::vector<SourceFile> files_;
  int64_t size_ = 0;
  MergedSchema schema_;
  std::vector<Assignment> dialect_;
  bool settled_ = true;
  std::deque<CellRules> rules_;  // Of the last read.
};

}  // namespace

std::unique_ptr<Source> open_files(Context& context) { return std::make_unique<FileSource>(context); }

}  // namespace tablepub
