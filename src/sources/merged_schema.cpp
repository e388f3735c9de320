#include "sources/merged_schema.h"

#include "core/names.h"
#include "core/text.h"

namespace tablepub {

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
  // The same note about each of a thousand files would drown the others.
  constexpr size_t kMostFileNotes = 5;
  files_.push_back(file);
  if (notes_.size() < kMostFileNotes) notes_.insert(notes_.end(), survey.notes.begin(), survey.notes.end());
  std::vector<std::string> originals;
  for (const auto& field : survey.fields) originals.push_back(field.name);
  const auto names = distinct_names(originals);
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
    if (field.type) columns_[column].type = widen(columns_[column].type, field.type);
    Evidence evidence = field.evidence;
    evidence.first_text_file = files_.size() - 1;
    evidence_[column].evidence.merge(evidence);
    evidence_[column].dots_may_group |= survey.dots_may_group;
  }
  if (!renamed.empty()) notes_.push_back(fmt::format("{} has empty or repeated names: {}.", file, list_some(renamed)));
  return positions;
}

uint32_t MergedSchema::add_partition(const hive::Partition& partition) {
  const uint32_t column = column_named(partition.name, "");
  if (partition.value) {
    const bool literal = partition.value->empty() || is_usual_null_word(*partition.value);
    const Cell cell{partition.value->data(), static_cast<uint32_t>(partition.value->size()),
                    literal ? Quoting::kLiteral : Quoting::kQuoted};
    evidence_[column].evidence.add(cell, 1, {*options_, evidence_[column].date_format});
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
    columns_[i].type = widen(columns_[i].type, inferences_[i].type);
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
    case Inference::Doubt::kNone: break;
  }
  return std::nullopt;
}

}  // namespace tablepub
