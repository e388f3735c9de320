#include "publish/rejects.h"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "core/text.h"

namespace tablepub {
namespace {

std::string json_line(const BadRow& row) {
  const Place& place = row.place;
  nlohmann::ordered_json json = {{"file", place.file}, {place.line > 0 ? "line" : "row", place.line + place.row},
                                 {"column", nullptr},  {"value", nullptr},
                                 {"reason", row.why},  {"text", row.original}};
  if (!place.column.empty()) json["column"] = place.column;
  if (place.value) json["value"] = *place.value;
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace

void Rejects::add(std::span<const BadRow> rows) {
  if (rows.empty()) return;
  if (count_ == 0) first_ = rows[0];
  if (!options_.allowed() && options_.file.empty()) throw Error(first_.place, first_.why);
  if (!spool_) spool_ = File::temporary(context_.temp_dir());
  std::string lines;
  for (const BadRow& row : rows) {
    lines += json_line(row);
    context_.log(Trace::kVerboseData, fmt::format("rejected {}: {}", row.place.describe(), row.why));
  }
  spool_.write(lines);
  count_ += std::ssize(rows);
  if (!options_.max_percent && count_ > options_.max_rows) refuse(std::to_string(options_.max_rows));
}

void Rejects::finish(int64_t rows_read) {
  if (options_.max_percent &&
      static_cast<double>(count_) * 100 > *options_.max_percent * static_cast<double>(rows_read)) {
    refuse(fmt::format("{}% of {}", *options_.max_percent, counted(rows_read, "row")));
  }
  save();
}

void Rejects::refuse(const std::string& limit) {
  save();
  throw Error(first_.place, fmt::format("{}\nThat is the first of {} so far, and --max-rejects allows {}.{}",
                                        first_.why, counted(count_, "bad row"), limit,
                                        context_.job().dry_run ? "" : " They are listed in " + path_ + '.'));
}

// A file that the user named is replaced even by no rows, so that it never shows an earlier run's.
void Rejects::save() {
  if (context_.job().dry_run || (count_ == 0 && options_.file.empty())) return;
  if (path_.empty()) fail("there is no state folder to keep the bad rows in. Name a file with --rejects.");
  make_folders(fs::absolute(path_).parent_path());
  const File out(path_, O_WRONLY | O_CREAT | O_TRUNC);
  std::string block(1 << 20, '\0');
  for (int64_t at = 0; spool_;) {
    const size_t size = spool_.read_at(at, block);
    if (size == 0) break;
    out.write(std::string_view(block).substr(0, size));
    at += static_cast<int64_t>(size);
  }
  out.sync();
}

}  // namespace tablepub
