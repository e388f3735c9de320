#include "formats/csv/chunk_reader.h"

#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "formats/text/column_parser.h"

namespace tablepub {
namespace {

constexpr const char* kPadRemedy = "To fill it with NULL all the same, pass --short-rows pad.";

void merge_all(std::vector<Evidence>& into, const std::vector<Evidence>& later) {
  into.resize(std::max(into.size(), later.size()));
  for (size_t i = 0; i < later.size(); ++i) into[i].merge(later[i]);
}

}  // namespace

void CsvFacts::merge(const CsvFacts& later) {
  merge_all(full_rows, later.full_rows);
  merge_all(short_rows, later.short_rows);
  bare_value |= later.bare_value;
  missing_space |= later.missing_space;
  faults |= later.faults;
  backslash_faults |= later.backslash_faults;
  unclosed_quote_line = later.unclosed_quote_line;
}

ChunkReader::ChunkReader(std::shared_ptr<const CsvChunk> chunk, const std::string& file, const CsvLayout& layout,
                         const ReadOptions& options)
    : chunk_(std::move(chunk)),
      file_(file),
      layout_(layout),
      options_(options),
      cutter_(chunk_->text.view(), chunk_->split, layout.dialect) {
  check_utf8(chunk_->text.view(), file_, chunk_->first_line);
  facts_.unclosed_quote_line = chunk_->unclosed_quote_line;
  if (facts_.unclosed_quote_line > 0) note_fault(chunk_->text.view().substr(chunk_->split.end));
  batch_.origins = Origins(file_, /*counts_lines=*/true);
  sort_rows();
}

void ChunkReader::note_fault(std::string_view text) {
  facts_.faults = true;
  facts_.backslash_faults |=
      !options_.escape && layout_.dialect.escape == 0 && text.contains(std::string{'\\', layout_.dialect.quote});
}

void ChunkReader::set_aside(const CsvRow& row, std::string why) {
  batch_.bad.push_back(
      {{.file = file_, .line = chunk_->line_of(row)}, std::move(why), std::string(chunk_->text_of(row))});
}

bool ChunkReader::has_value_from(const CsvRow& row, size_t column, size_t end) {
  for (; column < std::min<size_t>(end, row.cells); ++column) {
    if (!cutter_.raw(row, column).empty() && !trimmed(cutter_.cell(row, column).text()).empty()) return true;
  }
  return false;
}

void ChunkReader::sort_rows() {
  const auto& rows = chunk_->split.rows;
  const size_t width = layout_.full_width;
  const auto is_blank = [&](const CsvRow& row) { return is_blank_row(chunk_->text_of(row), layout_.dialect); };
  // In a one-column file an empty line is a NULL, except after the last value.
  size_t blanks_count_before = 0;
  if (layout_.width == 1) {
    blanks_count_before = rows.size();
    while (chunk_->last && blanks_count_before > 0 && is_blank(rows[blanks_count_before - 1]) &&
           !chunk_->text_of(rows[blanks_count_before - 1]).contains(layout_.dialect.quote)) {
      --blanks_count_before;
    }
  }
  kept_.reserve(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const CsvRow& row = rows[i];
    const bool overlong = row.cells > layout_.names.size() && has_value_from(row, layout_.names.size(), row.cells);
    if (i >= blanks_count_before && is_blank(row)) {
      ++batch_.skipped;
    } else if (row.malformed) {
      note_fault(chunk_->text_of(row));
      set_aside(row,
                "text follows a closing quote. Quotes inside quotes must be doubled; otherwise pass --escape, or "
                "--quote none.");
    } else if (overlong && !options_.ignore_extra_columns) {
      set_aside(row,
                fmt::format("this row has {} cells, but the table has {}. Quote cells that hold the separator, or drop "
                            "the extra ones with --extra-columns ignore.",
                            row.cells, counted(std::ssize(layout_.names), "column")));
    } else if (row.cells < width && !options_.pad_short_rows && (row.broken || chunk_->text_of(row) == "```")) {
      set_aside(row, fmt::format("this row has {} of {} cells, and looks cut off or broken in two. {}", row.cells,
                                 width, kPadRemedy));
    } else {
      batch_.origins.add(std::ssize(kept_), chunk_->line_of(row));
      batch_.clipped += overlong ? 1 : 0;
      kept_.push_back(row);
    }
  }
}

void ChunkReader::for_each_tile(const auto& visit) {
  constexpr size_t kTileBytes = 32 << 10;
  const size_t tile = std::clamp<size_t>(kTileBytes * kept_.size() / (chunk_->text.size() + 1), 64, 512);
  for (size_t first = 0; first < kept_.size(); first += tile) {
    visit(std::span<const CsvRow>(kept_).subspan(first, std::min(tile, kept_.size() - first)));
  }
}

CsvFacts ChunkReader::examine() && {
  const size_t columns = layout_.names.size();
  std::vector<EvidenceRules> rules(columns, {options_, options_.date_format, layout_.dialect.region()});
  for (const auto& [name, format] : options_.column_date_formats) {
    if (const auto column = NameIndex(distinct_names(layout_.names)).find(name)) rules[*column].date_format = format;
  }
  facts_.full_rows.resize(columns);
  const size_t full = options_.pad_short_rows ? 0 : layout_.full_width;
  if (std::ranges::any_of(kept_, [&](const CsvRow& row) { return row.cells < full; }))
    facts_.short_rows.resize(columns);
  for_each_tile([&](std::span<const CsvRow> rows) {
    for (size_t column = 0; column < columns; ++column) {
      const auto cells = cutter_.column(rows, column, true);
      for (size_t i = 0; i < rows.size(); ++i) {
        auto& evidence = rows[i].cells < full ? facts_.short_rows : facts_.full_rows;
        evidence[column].add(cells[i], chunk_->line_of(rows[i]), rules[column]);
      }
    }
  });
  facts_.bare_value = cutter_.met_bare_value();
  facts_.missing_space = cutter_.met_missing_space();
  return std::move(facts_);
}

void ChunkReader::check_guesses() {
  const auto unexpected = [&](const CsvRow& row) { return has_value_from(row, layout_.width, layout_.names.size()); };
  if (facts_.backslash_faults || cutter_.met_bare_value() || cutter_.met_missing_space() ||
      (layout_.width < layout_.names.size() && std::ranges::any_of(kept_, unexpected))) {
    throw GuessWrong(fmt::format("{} is not written throughout as its first rows are", file_));
  }
}

Batch ChunkReader::parse(const FileRequest& request) && {
  const auto count = std::ssize(kept_);
  std::vector<std::unique_ptr<ColumnParser>> parsers;
  parsers.reserve(request.items.size());
  for (const auto& item : request.items)
    parsers.push_back(item.field ? ColumnParser::make(*item.rules, count) : nullptr);
  for_each_tile([&](std::span<const CsvRow> rows) {
    for (size_t i = 0; i < parsers.size(); ++i) {
      const auto& item = request.items[i];
      if (item.field) parsers[i]->add(cutter_.column(rows, *item.field, quoting_matters(*item.rules)));
    }
  });
  if (!request.settled) check_guesses();
  if (facts_.unclosed_quote_line > 0) refuse_unclosed_quote(file_, facts_.unclosed_quote_line);

  batch_.rows.count = count;
  batch_.source_bytes = chunk_->file_bytes;
  batch_.original = [chunk = chunk_](int64_t line) {
    return std::string(
        chunk->text_of(*std::ranges::lower_bound(chunk->split.rows, line - chunk->first_line, {}, &CsvRow::line)));
  };
  const auto is_short = [&](const CsvRow& row) { return row.cells < layout_.full_width; };
  for (size_t i = 0; i < parsers.size(); ++i) {
    batch_.rows.columns.push_back(parsers[i] ? parsers[i]->finish() : nullptr);
    if (!parsers[i]) continue;
    for (Misfit& misfit : parsers[i]->misfits) {
      if (const CsvRow& row = kept_[misfit.row]; is_short(row) && !options_.pad_short_rows) {
        misfit.why =
            fmt::format("this row has {} of {} cells, and they do not fit the full rows' types, as in a footer. {}",
                        row.cells, layout_.full_width, kPadRemedy);
      }
      batch_.reject(misfit.row, request.items[i].rules->column, std::move(misfit.value), std::move(misfit.why));
    }
  }
  for (int64_t row = 0; row < count; ++row) batch_.padded += is_short(kept_[row]) && !batch_.is_rejected(row) ? 1 : 0;
  return std::move(batch_);
}

}  // namespace tablepub
