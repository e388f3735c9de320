#include "sources/query_source.h"

#include <deque>

#include "core/names.h"
#include "core/text.h"
#include "core/url.h"
#include "drives/local/spill.h"
#include "formats/text/convert.h"
#include "sources/file_source.h"

namespace tablepub {
namespace {

class QuerySource : public Source {
 public:
  // `own` is null if the database is the target's.
  QuerySource(std::unique_ptr<Database> own, Database& database, Context& context, bool sample)
      : context_(context), options_(context.job().read), own_(std::move(own)), name_(database.name()) {
    if (own_) database.begin_reading();
    std::string sql = options_.query;
    std::map<std::string, std::string> comments;
    if (sql.empty()) {
      const Table table = database.find_table(options_.table);
      sql = "SELECT * FROM " + database.quote(table) + (sample ? " LIMIT 10000" : "");
      comments = database.column_comments(table);
    }
    result_ = database.read(bare_query(sql));
    if (!own_ || std::ranges::contains(result_->columns(), nullptr, &Column::type)) spool();
    columns_ = result_->columns();
    if (spooled_) close();
    if (columns_.empty()) fail("the query gives no columns.");
    name_columns(comments);
  }

  const Columns& columns() const override { return columns_; }
  bool settled() const override { return true; }
  void settle() override {}
  bool can_read_again() const override { return spooled_.has_value(); }
  std::vector<std::string> notes(const ReadPlan& /*plan*/) const override { return notes_; }
  std::vector<Assignment> dialect() const override { return {{"database", name_}}; }
  std::vector<std::string> files() const override { return {}; }
  int64_t size() const override { return 0; }

  void read(const ReadPlan& plan, const Consumer& consume) override {
    context_.progress().phase = "reading";
    std::deque<Conversion> conversions;
    for (const Wanted& wanted : plan.columns) conversions.emplace_back(columns_[wanted.column], wanted, options_);
    int64_t rows = 0;
    size_t next = 0;
    run_in_order(context_.workers(), [&]() -> Work {
      context_.check_stop();
      QueryResult::Chunk chunk = spooled_ ? spooled_chunk(next++) : result_->next(plan.batch_bytes);
      if (chunk.rows == 0) return nullptr;
      return [&, first = std::exchange(rows, rows + chunk.rows), decode = std::move(chunk.decode)]() mutable {
        const Rows stored = decode();
        Batch batch;
        batch.rows.count = stored.count;
        batch.origins = Origins(options_.table.empty() ? "the query" : options_.table, /*counts_lines=*/false);
        batch.origins.add(0, first + 1);
        batch.original = describe_rows(stored, first + 1);
        for (const Conversion& conversion : conversions) batch.rows.columns.push_back(conversion.apply(stored, batch));
        return consume(std::move(batch));
      };
    });
    close();
  }

 private:
  // From what the database sent to the column's own type, and from there to the wanted one.
  struct Conversion {
    Conversion(const Column& source, const Wanted& wanted, const ReadOptions& options) : column(wanted.column) {
      own.column = rules.column = source.name;
      own.options = rules.options = &options;
      own.type = source.type;
      own.choice = Choice::kDeclared;
      own.reading.mark = '.';
      rules.type = wanted.type;
      rules.choice = wanted.choice == Choice::kSource ? Choice::kDeclared : wanted.choice;
      rules.reading = {.mark = is_text(source.type) ? options.decimal : '.', .date_format = options.date_format};
      for (const auto& [name, format] : options.column_date_formats) {
        if (folded(name) == folded(source.name)) rules.reading.date_format = format;
      }
      own.reading.date_format = rules.reading.date_format;
    }

    ColumnData apply(const Rows& stored, Batch& batch) const {
      ColumnData data = stored.columns[column];
      if (is_text(data->type)) check_utf8(*data, rules.column, batch);
      if (rules.choice != Choice::kUser && !data->type->Equals(own.type)) data = convert_column(data, own, batch);
      return convert_column(data, rules, batch);
    }

    size_t column;
    CellRules own;
    CellRules rules;
  };

  void name_columns(std::map<std::string, std::string>& comments) {
    const auto names = distinct_names(names_of(columns_));
    for (size_t i = 0; i < names.size(); ++i) {
      Column& column = columns_[i];
      column.comment = comments[column.name];
      if (names[i] != trimmed(column.name)) {
        notes_.push_back(fmt::format("column {} ({}) is now {}, to keep names distinct.", i + 1, in_quotes(column.name),
                                     printable(names[i])));
        if (column.comment.empty()) column.comment = column.name;
      }
      column.name = names[i];
    }
    if (columns_.size() > kMaxColumns) fail("the query has more than the limit of 20,000 columns.");
  }

  // Its snapshot holds locks that the job's own switch would wait for.
  void close() {
    result_.reset();
    own_.reset();
  }

  void spool() {
    context_.progress().phase = "reading";
    spooled_.emplace();
    // A column may come as text in some chunks, and a spill file has one set of types.
    std::map<std::vector<arrow::Type::type>, std::shared_ptr<Spill>> spills;
    run_in_order(context_.workers(), [&]() -> Work {
      context_.check_stop();
      QueryResult::Chunk chunk = result_->next(1 << 20);
      if (chunk.rows == 0) return nullptr;
      return [&, decode = std::move(chunk.decode)]() mutable -> Finish {
        return [&, rows = decode()] {
          std::vector<arrow::Type::type> types;
          for (const ColumnData& column : rows.columns) types.push_back(column->type->id());
          auto& spill = spills[types];
          if (!spill) spill = std::make_shared<Spill>(context_.temp_dir());
          spooled_->emplace_back(rows.count, spill->put(rows));
        };
      };
    });
  }

  QueryResult::Chunk spooled_chunk(size_t index) const {
    if (!spooled_ || index == spooled_->size()) return {};
    const auto& [rows, ticket] = (*spooled_)[index];
    return {rows, [&ticket] { return ticket.spill->get(ticket); }};
  }

  Context& context_;
  const ReadOptions& options_;
  std::unique_ptr<Database> own_;
  std::string name_;
  std::unique_ptr<QueryResult> result_;
  std::optional<std::vector<std::pair<int64_t, Spill::Ticket>>> spooled_;
  Columns columns_;
  std::vector<std::string> notes_;
};

}  // namespace

std::unique_ptr<Source> open_source(Context& context, Database* target, bool sample) {
  const Job& job = context.job();
  const bool asks = !job.read.query.empty() || !job.read.table.empty();
  const auto is_one = [&](const std::string& source) { return is_database(source, job.read.format); };
  if (!asks && std::ranges::none_of(job.sources, is_one)) return open_files(context);
  if (job.sources.size() > 1) wrong_usage("a database must be the job's only source.");
  if (!is_one(job.sources[0])) wrong_usage("--query and --from-table need a database as the source.");
  if (!asks) wrong_usage("say what to read from {} with --from-table or --query.", without_secrets(job.sources[0]));
  if (!job.read.archive_to.empty() || job.read.min_age.count() > 0)
    wrong_usage("--archive-to and --min-age are for files, not databases.");
  auto database = find_database(job.sources[0], job.read.format, context);
  if (target != nullptr && database->identity() == target->identity())
    return std::make_unique<QuerySource>(nullptr, *target, context, sample);
  Database& own = *database;
  return std::make_unique<QuerySource>(std::move(database), own, context, sample);
}

}  // namespace tablepub
