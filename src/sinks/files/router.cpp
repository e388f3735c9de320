#include "sinks/files/router.h"

#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "formats/hive_layout.h"
#include "formats/text/column_formatter.h"
#include "formats/text/moment.h"

namespace tablepub {
namespace {

using Kind = PathTemplate::Part::Kind;

constexpr size_t kLongestName = 255;
// What the bookkeeping of one path takes, through to the commit.
constexpr int64_t kBytesPerPath = 2048;
constexpr uint32_t kUnknown = UINT32_MAX;

std::string percent(char c) { return fmt::format("%{:02X}", static_cast<uint8_t>(c)); }

// Escapes only what would leave the path segment, hide it, or make two values look alike.
std::string escape_value(std::string_view value, bool starts_segment, std::string_view reserved) {
  std::string escaped;
  for (const char c : value) {
    const bool first = escaped.empty() && ((starts_segment && (c == '.' || c == '_')) || value == hive::kNull);
    const bool special =
        static_cast<uint8_t>(c) < ' ' || c == '/' || c == '\\' || c == '%' || c == 0x7F || reserved.contains(c);
    escaped += first || special ? percent(c) : std::string(1, c);
  }
  return escaped;
}

}  // namespace

Router::Router(const PathTemplate& path, const Plan& plan, Context& context, std::string reserved)
    : path_(path),
      plan_(plan),
      context_(context),
      reserved_(std::move(reserved)),
      part_columns_(path.parts.size()),
      date_step_(kSecondsPerDay) {
  const NameIndex index(names_of(plan.columns));
  for (size_t i = 0; i < path.parts.size(); ++i) {
    const auto& [kind, text] = path.parts[i];
    if (kind == Kind::kColumn) columns_.push_back(part_columns_[i] = index.require(text, "--to"));
    if (kind != Kind::kDate) continue;
    date_column_ = index.require(context.job().output.date_field, "--date-field");
    date_step_ = std::min<int64_t>(date_step_, text == "[HH]"   ? 3600
                                               : text == "[MI]" ? 60
                                               : text == "[SS]" ? 1
                                                                : date_step_);
  }
  for (size_t column = 0; column < plan.columns.size(); ++column) {
    const bool in_folders = path.is_folder && std::ranges::contains(plan.partitions, column);
    if (!in_folders || std::ranges::contains(columns_, column)) file_columns_.push_back(column);
    const std::string& name = plan.columns[column].name;
    if (in_folders && (name.starts_with('_') || name.starts_with('.'))) {
      wrong_usage("readers pass over folders whose names start as {} does. Give the column another name with --rename.",
                  in_quotes(name));
    }
  }
  if (file_columns_.empty()) wrong_usage("--partition-by takes every column, which leaves none for the files.");
  if (path.is_folder) columns_.insert(columns_.end(), plan.partitions.begin(), plan.partitions.end());
  if (is_constant()) std::ignore = find_route({}, 0);
}

WallClock Router::clock(const Rows& rows) const {
  const size_t column = date_column_.value();
  return {*rows.columns[column], context_.job().read.zone, "--date-field", plan_.columns[column].name};
}

std::expected<std::string, Router::Problem> Router::fill_template(const Rows& rows, int64_t row,
                                                                  std::string& values) const {
  std::optional<std::string> time;
  if (date_column_) {
    if (Validity(*rows.columns[*date_column_])[row]) time = wall_text(clock(rows)[row]);
    if (!time)
      return std::unexpected(
          Problem{*date_column_, "--date-field needs a date from the years 1 to 9999 in every row."});
  }
  std::string path;
  std::optional<size_t> blamed;  // The last column in the segment being built.
  const auto& parts = path_.parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    const size_t segment = path.rfind('/') + 1;
    if (parts[i].kind == Kind::kColumn) {
      blamed = part_columns_[i];
      const auto value = value_text(*rows.columns[*blamed], row);
      // In {{a}}_{{b}}, an underscore in a must not pass for the one between them.
      const bool another_follows = i + 2 < parts.size() && parts[i + 1].kind == Kind::kText &&
                                   !parts[i + 1].text.contains('/') && parts[i + 2].kind == Kind::kColumn;
      const bool is_text_column = is_text(plan_.columns[*blamed].type);
      const char separator =
          another_follows && is_text_column && parts[i + 1].text[0] > 0 ? parts[i + 1].text[0] : '\0';
      path +=
          value ? escape_value(*value, path.find_first_not_of('.', segment) == std::string::npos, reserved_ + separator)
                : std::string(hive::kNull);
      values += fmt::format("{}:{}", value ? std::ssize(*value) : -1, value.value_or(""));
    } else {
      path += parts[i].kind == Kind::kText ? parts[i].text : PathTemplate::date_part(parts[i].text, time.value_or(""));
    }
    const size_t end = path.find('/', segment);
    if (!blamed || (end == std::string::npos && i + 1 < parts.size())) continue;
    const std::string_view name = std::string_view(path).substr(segment, end - segment);
    if (name == "." || name == "..")
      return std::unexpected(Problem{*blamed, "it leaves only dots for a name in the path."});
    if (name.size() > kLongestName)
      return std::unexpected(Problem{*blamed, "it is too long for a file name, which has at most 255 bytes."});
    if (name.empty() || (hive::is_hidden(name) && values.ends_with("0:"))) {
      return std::unexpected(
          Problem{*blamed, "the empty string gives no visible name here. Put some text before the token."});
    }
    blamed.reset();
  }
  return path;
}

std::expected<std::string, Router::Problem> Router::hive_folders(const Rows& rows, int64_t row) const {
  std::string path;
  for (const size_t column : plan_.partitions) {
    const auto value = value_text(*rows.columns[column], row);
    if (value && (value->empty() || *value == hive::kNull)) {
      return std::unexpected(Problem{
          column,
          "in a Hive folder's name it would read back as NULL. Partition by another column, or use a path template."});
    }
    const std::string name =
        hive::escape(plan_.columns[column].name) + '=' + (value ? hive::escape(*value) : std::string(hive::kNull));
    if (name.size() > kLongestName)
      return std::unexpected(Problem{column, "it is too long for a folder name, which has at most 255 bytes."});
    path += name + '/';
  }
  return path;
}

std::expected<uint32_t, Router::Problem> Router::find_route(const Rows& rows, int64_t row) {
  std::string values;
  const auto start = fill_template(rows, row, values);
  const auto folders =
      start && path_.is_folder ? hive_folders(rows, row) : start.transform([](auto&) { return std::string(); });
  if (!folders) return std::unexpected(folders.error());
  Route route{*start + *folders, start->size()};
  const size_t value_hash = std::hash<std::string>()(values);

  const std::scoped_lock lock(mutex_);
  if (const auto known = by_path_.find(route.path); known != by_path_.end()) {
    if (value_hashes_[known->second] == value_hash) return known->second;
    fail("different values give the same path, {}. Put a separator between the tokens of --to.",
         printable(path_.root + route.path, 300));
  }
  if (std::ssize(routes_) * kBytesPerPath >= context_.job().memory) {
    fail(
        "the job has more than {}, which is all that its memory can keep track of. Raise --memory, or partition by "
        "something coarser.",
        counted(std::ssize(routes_), "path"));
  }
  value_hashes_.push_back(value_hash);
  return by_path_.emplace(routes_.emplace_back(std::move(route)).path, by_path_.size()).first->second;
}

std::unique_ptr<Router::Memo> Router::take_memo() {
  constexpr size_t kLargestMemo = 1 << 17;
  const std::scoped_lock lock(mutex_);
  if (memos_.empty()) return std::make_unique<Memo>();
  auto memo = std::move(memos_.back());
  memos_.pop_back();
  return memo->keys.footprint() > kLargestMemo ? std::make_unique<Memo>() : std::move(memo);
}

std::vector<uint32_t> Router::route(Batch& batch) {
  const Rows& rows = batch.rows;
  auto memo = take_memo();
  memo->keys.start(rows.count);
  for (const size_t column : columns_) memo->keys.add_column(*rows.columns[column]);
  if (date_column_) memo->keys.add_times(*rows.columns[*date_column_], clock(rows), date_step_);
  memo->routes.resize(memo->keys.footprint() + 1, kUnknown);

  std::vector<uint32_t> routes;
  routes.reserve(rows.count);
  for (int64_t row = 0; row < rows.count; ++row) {
    uint32_t& route = memo->routes[memo->keys.keys()[row]];
    if (route == kUnknown) [[unlikely]] {
      const auto found = find_route(rows, row);
      if (!found) {
        const auto& [column, why] = found.error();
        batch.reject(row, plan_.columns[column].name, value_text(*rows.columns[column], row), why);
        continue;
      }
      route = *found;
    }
    routes.push_back(route);
  }
  batch.drop_rejected();
  const std::scoped_lock lock(mutex_);
  memos_.push_back(std::move(memo));
  return routes;
}

std::optional<uint32_t> Router::fixed_route() {
  if (is_constant()) return 0;
  Rows named{std::vector<ColumnData>(plan_.columns.size()), 1};
  for (size_t i = 0; i < plan_.partitions.size(); ++i) named.columns[plan_.partitions[i]] = plan_.partition_values[i];
  if (path_.is_folder || date_column_ ||
      std::ranges::any_of(columns_, [&](size_t column) { return !named.columns[column]; }))
    return std::nullopt;
  const auto route = find_route(named, 0);
  return route ? std::optional(*route) : std::nullopt;
}

Route Router::at(uint32_t number) const {
  const std::scoped_lock lock(mutex_);
  return routes_[number];
}

}  // namespace tablepub
