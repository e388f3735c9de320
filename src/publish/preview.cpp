#include "publish/preview.h"

#include <algorithm>

#include "core/options.h"
#include "core/schema_file.h"
#include "formats/text/column_formatter.h"
#include "publish/planner.h"
#include "publish/shaper.h"
#include "sinks/tables/table_names.h"
#include "sources/query_source.h"
#include "state/connections.h"

namespace tablepub {
namespace {

// Up to this size, checking every value takes well under a second.
constexpr int64_t kLargestSettled = int64_t{32} << 20;

struct HasEnough : std::exception {};

void add_rows(const Batch& batch, int64_t wanted, Preview& result) {
  for (int64_t row = 0; row < batch.rows.count && std::ssize(result.rows) < wanted; ++row) {
    auto& values = result.rows.emplace_back();
    for (const ColumnData& column : batch.rows.columns) values.push_back(value_text(*column, row));
  }
  if (!batch.bad.empty()) {
    const BadRow& first =
        *std::ranges::min_element(batch.bad, {}, [](const BadRow& row) { return row.place.line + row.place.row; });
    result.notes.push_back(fmt::format("publish would stop at {}: {}", first.place.describe(), first.why));
  }
  if (std::ssize(result.rows) >= wanted || !batch.bad.empty()) throw HasEnough();
}

}  // namespace

Preview preview(const Request& request, int64_t rows, Progress& progress) {
  Job job = make_job(request);
  resolve_connections(job);
  for (const std::string& source : job.sources) check_location(source);
  Context context(job, Run::start_now(), progress);
  const auto source = open_source(context, nullptr, /*sample=*/true);
  if (source->size() <= kLargestSettled) source->settle();
  const Input input(source->columns(), context);
  Plan plan = make_plan(input.columns, {}, {}, {}, "the preview");
  const Shaper shaper(input, plan, job);

  Preview result{.table = suggested_table(job), .dialect = source->dialect()};
  result.options = with_saved_options(request).options;
  std::erase_if(result.options, [](const auto& option) { return !is_reading_option(option.first); });
  for (size_t i = 0; i < plan.columns.size(); ++i) {
    const Column& column = plan.columns[i];
    const Input::Origin& origin = input.origins[i];
    auto& field = result.fields.emplace_back(column.name, "", type_name(column.type), origin.choice != Choice::kUser,
                                             column.comment);
    if (origin.kind == Input::Origin::Kind::kSource) field.source = source->columns()[origin.column].name;
    for (const auto& [name, value] : job.edits.added) {
      if (name == column.name) field.value = value;
    }
  }
  const ReadPlan read_plan{shaper.wanted(), 64 << 10, /*trust_guesses=*/true};
  try {
    source->read(read_plan, [&](Batch batch) -> Finish {
      shaper.shape(batch);
      return [&, shaped = std::move(batch)] { add_rows(shaped, rows, result); };
    });
  } catch (const HasEnough&) {  // NOLINT(bugprone-empty-catch): it only ends the reading.
  }
  for (const auto& notes : {context.notes(), source->notes(read_plan), input.notes})
    result.notes.insert(result.notes.end(), notes.begin(), notes.end());
  if (!source->settled())
    result.notes.emplace_back(
        "these types hold for the first rows. `publish` checks every row, and widens them if it must.");
  return result;
}

}  // namespace tablepub
