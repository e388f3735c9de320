#include "sources/merged_schema.h"

#include <arrow/type_traits.h>

#include <algorithm>

#include "core/names.h"
#include "core/text.h"

namespace tablepub {
namespace {

// The mark that the file, taken by itself, gives each column that has numbers with two readings.
std::vector<char> marks_of(const Survey& survey, const ReadOptions& options) {
  std::vector<char> marks(survey.fields.size());
  if (std::ranges::none_of(survey.fields, [](const auto& field) { return field.evidence.two_numbers; })) return marks;
  std::vector<ColumnEvidence> columns;
  for (const auto& field : survey.fields) columns.push_back({.evidence = field.evidence, .region = survey.region});
  for (size_t i = 0; const Inference& inference : infer_types(columns, options)) {
    const bool in_doubt = inference.doubt == Inference::Doubt::kDecimalMark;
    if (columns[i].evidence.two_numbers && !in_doubt) marks[i] = inference.reading.mark == ',' ? ',' : '.';
    ++i;
  }
  return marks;
}

// Between files, values that cannot be joined are bad rows rather than text.
Type merged_type(const Type& a, const Type& b) {
  const bool same_kind = a->id() == b->id() && (a->id() == arrow::Type::TIMESTAMP || a->id() == arrow::Type::DURATION);
  const Type wide = widen(a, b);
  return same_kind && is_text(wide) ? is_zoned(*b) ? b : a : wide;
}

}  // namespace

// The same note about each of a thousand files would drown the others.
void MergedSchema::add_file_note(const std::string& file, const std::string& note) {
  constexpr int kMostAlike = 5;
  std::string kind = note.substr(file.size());
  std::erase_if(kind, is_digit);
  auto& [count, position] = note_kinds_[kind];
  if (++count <= kMostAlike) {
    position = notes_.size();
    notes_.push_back(note);
  } else {
    notes_[position] =
        fmt::format("{} The same goes for {} before it.", note, counted(count - kMostAlike, "more file"));
  }
}

// Where names differ only in case, as in a,A, each keeps the column that it had in earlier files.
std::vector<std::string> MergedSchema::names_for(std::span<const std::string> originals) {
  std::vector<std::string> names = distinct_names(originals);
  if (std::ranges::equal(names, originals)) return names;
  std::vector<std::string> earlier = names;
  for (size_t i = 0; i < names.size(); ++i) earlier[i] = exact_names_.try_emplace(originals[i], names[i]).first->second;
  return distinct_names(earlier) == earlier ? earlier : names;
}

uint32_t MergedSchema::column_named(const std::string& name, const std::string& comment) {
  const auto [entry, is_new] = by_name_.try_emplace(folded(name), columns_.size());
  if (is_new) {
    if (columns_.size() == kMaxColumns) fail("{}: the input has more than the limit of 20,000 columns.", files_.back());
    columns_.push_back({.name = name, .type = arrow::null(), .comment = comment});
    files_with_.push_back(0);
    ColumnEvidence& evidence = evidence_.emplace_back();
    for (const auto& [column, format] : options_->column_date_formats) {
      if (folded(column) == entry->first) evidence.date_format = format;
    }
  }
  ++files_with_[entry->second];
  return entry->second;
}

std::vector<uint32_t> MergedSchema::add_file(const std::string& file, const Survey& survey) {
  files_.push_back(file);
  for (const std::string& note : survey.notes) add_file_note(file, note);
  std::vector<std::string> originals;
  for (const auto& field : survey.fields) originals.push_back(field.name);
  const auto names = names_for(originals);
  const auto marks = marks_of(survey, *options_);
  std::vector<uint32_t> positions;
  std::vector<std::string> renamed;
  for (size_t i = 0; i < names.size(); ++i) {
    const Survey::Field& field = survey.fields[i];
    const bool changed = names[i] != trimmed(field.name);
    const size_t known = columns_.size();
    const uint32_t column =
        positions.emplace_back(column_named(names[i], changed && field.comment.empty() ? field.name : field.comment));
    if (changed && column == known)
      renamed.push_back(fmt::format("column {} ({}) is now {}", i + 1, in_quotes(field.name), printable(names[i])));
    if (field.type) columns_[column].type = merged_type(columns_[column].type, field.type);
    Evidence evidence = field.evidence;
    evidence.first_text_file = evidence.first_undated_file = files_.size() - 1;
    evidence_[column].evidence.merge(evidence);
    evidence_[column].region = std::max(evidence_[column].region, survey.region);
    evidence_[column].some_file_reads_point |= marks[i] == '.';
    evidence_[column].some_file_reads_comma |= marks[i] == ',';
  }
  if (!renamed.empty()) notes_.push_back(fmt::format("{} has empty or repeated names: {}.", file, list_some(renamed)));
  return positions;
}

uint32_t MergedSchema::add_partition(const hive::Partition& partition) {
  const uint32_t column = column_named(partition.name, "");
  if (partition.value) {
    ColumnEvidence& own = evidence_[column];
    own.evidence.add(as_spelled(*partition.value), 1, {*options_, own.date_format});
    own.evidence.with_point.proven |= own.evidence.with_point.fraction;
  }
  return column;
}

void MergedSchema::finish() {
  const NameIndex index(names_of(columns_));
  for (const auto& [column, format] : options_->column_date_formats) index.require(column, "--date-format");
  inferences_ = infer_types(evidence_, *options_);
  std::vector<std::string> partial;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].type->id() == arrow::Type::NA) columns_[i].tightest = inferences_[i].tightest;
    if (columns_[i].type->id() == arrow::Type::NA) columns_[i].longest = evidence_[i].evidence.longest;
    columns_[i].type = widen(columns_[i].type, inferences_[i].type);
    // A stored string or number has left no evidence, so its format decides.
    if (const std::string& format = evidence_[i].date_format;
        !format.empty() && !inferences_[i].has_values && !arrow::is_temporal(columns_[i].type->id())) {
      const bool zoned = is_epoch_format(format) || format.contains("%z");
      const bool timed = zoned || format.contains("%M") || format.contains("%T") || format.contains("%H");
      columns_[i].type = timed ? timestamp_type(arrow::TimeUnit::MICRO, zoned) : arrow::date32();
    }
    if (files_with_[i] < files_.size()) partial.push_back(printable(columns_[i].name));
  }
  if (!partial.empty())
    notes_.push_back(fmt::format("some files lack these columns, and have NULL in them: {}.", list_some(partial)));
}

std::optional<std::string> MergedSchema::doubt_note(size_t column) const {
  const Evidence& evidence = evidence_[column].evidence;
  const std::string start = fmt::format("column {} stays text", in_quotes(columns_[column].name));
  switch (inferences_[column].doubt) {
    case Inference::Doubt::kDecimalMark:
      if (evidence.with_point.count + evidence.with_comma.count == 0) return std::nullopt;
      return start + ": its decimal mark could be a point or a comma. Choose with --decimal.";
    case Inference::Doubt::kDayOrder:
      return start +
             ": its dates could have the day or the month first. Choose with --date-format, such as '%d/%m/%Y'.";
    case Inference::Doubt::kZones:
      return start + ": only some of its times have an offset. Name the others' zone with --time-zone.";
    case Inference::Doubt::kCodes:
      return start + ": its values could be codes. If they are numbers, say so with --type.";
    case Inference::Doubt::kSomeText:
      return fmt::format("{}: it is mostly numbers, but {}, line {} would not survive as one. See --type and --null.",
                         start, files_[evidence.first_text_file], evidence.first_text_line);
    case Inference::Doubt::kSomeUndated:
      return fmt::format("{}: it is mostly dates, but {}, line {} is not one. See --date-format and --null.", start,
                         files_[evidence.first_undated_file], evidence.first_undated_line);
    case Inference::Doubt::kNone: break;
  }
  const Inference& inference = inferences_[column];
  const std::string name = in_quotes(columns_[column].name);
  if (options_->date_format == inference.reading.date_format && is_epoch_format(options_->date_format) &&
      is_zoned(*inference.type) && evidence.with_point.count > 0) {
    return fmt::format(
        "read the numbers in column {} as times. To convert only some columns, use --date-format COLUMN={}.", name,
        options_->date_format);
  }
  if (options_->decimal == 0 && inference.reading.mark == ',' && evidence.two_dotted && !evidence.with_comma.proven &&
      !is_text(inference.type)) {
    return fmt::format(
        "read the dots in column {} as thousands, since other columns have decimal commas. See --decimal.", name);
  }
  return std::nullopt;
}

}  // namespace tablepub
