#include "sinks/files/existing_file.h"

#include <deque>

#include "core/names.h"
#include "core/text.h"

namespace tablepub {

ExistingFile::ExistingFile(const Drive& drive, const Entry& entry, const FormatChoice& assumed,
                           const WriteOptions& written_as, Context& context)
    : context_(context),
      file_(drive.input(entry)),
      format_(format_of_path(entry.path)),
      options_{.encoding = written_as.encoding, .header = true} {
  if (format_.format == nullptr) format_ = assumed.format != nullptr ? assumed : format_of_input(file_, "");
  if (written_as.delimiter != 0) options_.delimiter = written_as.delimiter;
  try {
    reader_ = format_.format->open(file_, options_, context, format_);
    survey_ = reader_->survey(64 << 10);
  } catch (const Error& error) {
    fail("cannot read the destination: {}", replace_all(error.what(), "--encoding", "--out-encoding"));
  }
}

Columns ExistingFile::columns() const {
  std::vector<std::string> names;
  for (const auto& field : survey_.fields) names.push_back(field.name);
  names = distinct_names(names);
  std::vector<ColumnEvidence> evidence;
  for (const auto& field : survey_.fields) evidence.push_back({.evidence = field.evidence, .region = survey_.region});
  const auto inferred = infer_types(evidence, options_);
  Columns columns;
  for (size_t i = 0; i < names.size(); ++i) {
    const Survey::Field& field = survey_.fields[i];
    const Type suggested = inferred[i].has_values ? inferred[i].type : nullptr;
    columns.push_back({.name = names[i],
                       .type = field.type ? field.type : suggested,
                       .type_is_loose = !field.type,
                       .comment = field.comment});
  }
  return columns;
}

WriteOptions ExistingFile::style() const {
  if (!survey_.style)
    fail("cannot add to {}: it is laid out in a way that tablepub does not write. Use --mode replace.", file_.name);
  return *survey_.style;
}

int64_t ExistingFile::count_rows() {
  if (survey_.rows) return *survey_.rows;
  std::atomic<int64_t> rows = 0;
  run_in_order(context_.workers(), reader_->read({.batch_bytes = 1 << 20}, [&](const Batch& batch) {
    rows += batch.rows.count + std::ssize(batch.bad);
    return nullptr;
  }));
  return rows;
}

void ExistingFile::check_matches(const Columns& wanted) const {
  const auto same = [](const Column& a, const Column& b) {
    return folded(a.name) == folded(b.name) && (a.type_is_loose || a.type->Equals(b.type));
  };
  if (survey_.fields.empty() || std::ranges::equal(columns(), wanted, same)) return;
  fail(
      "cannot add to {}: its columns ({}) are not those being written ({}), or differ in type. Publish it and the new "
      "rows together, with --mode replace.",
      file_.name, list_some(names_of(columns())), list_some(names_of(wanted)));
}

void ExistingFile::carry_over(const Columns& wanted, const Encoder& encoder, OpenFile& into) {
  if (const auto joint = encoder.joint(file_)) {
    check_matches(wanted);
    into.start_with(file_, *joint);
    return;
  }
  const Columns own = columns();
  const NameIndex own_index(names_of(own));
  std::deque<CellRules> rules;
  FileRequest request{.batch_bytes = 1 << 20};
  for (const Column& column : wanted) {
    CellRules& rule = rules.emplace_back();
    rule.column = column.name;
    rule.type = column.type;
    rule.options = &options_;
    request.items.push_back({own_index.find(column.name), &rule});
  }
  if (std::ranges::count_if(request.items, [](const auto& item) { return item.field.has_value(); }) < std::ssize(own))
    check_matches(wanted);

  // The reader starts with small batches, which must not become small row groups.
  std::vector<Rows> waiting;
  int64_t waiting_bytes = 0;
  const auto flush = [&] {
    if (!waiting.empty()) into.add(encoder.encode(std::exchange(waiting, {})), /*carried_over=*/true);
    waiting_bytes = 0;
  };
  run_in_order(context_.workers(), reader_->read(request, [&](Batch batch) -> Finish {
    context_.check_stop();
    if (!batch.bad.empty()) throw Error(batch.bad[0].place, "this old row cannot be kept: " + batch.bad[0].why);
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (!batch.rows.columns[i]) batch.rows.columns[i] = null_column(wanted[i].type, batch.rows.count);
    }
    return [&, rows = std::move(batch.rows)] {
      waiting_bytes += waiting.emplace_back(rows).bytes();
      if (waiting_bytes >= encoder.piece_bytes()) flush();
    };
  }));
  flush();
}

}  // namespace tablepub
