#include "sinks/tables/table_names.h"

#include <filesystem>

#include "core/names.h"
#include "core/text.h"
#include "drives/drive.h"
#include "formats/format.h"

namespace tablepub {

std::string suggested_table(const Job& job) {
  if (!job.read.query.empty()) return "";
  if (!job.read.table.empty()) {
    const std::string name = split_qualified_name(job.read.table).back();
    return name.contains('.') ? snake_case(name) : name;
  }
  std::filesystem::path path =
      is_local(job.sources[0]) ? job.sources[0] : "/" + path_of(job.sources[0]).substr(job.sources[0].find("://") + 3);
  if (path == "-" || path.native().starts_with("/dev/")) return "";
  std::error_code ignored;
  const bool is_pattern = !std::filesystem::exists(path, ignored);
  // Of 'orders/dt=*/*.csv' and 'orders_*.csv', only "orders" says anything.
  for (; !path.empty() && path != path.root_path(); path = path.parent_path()) {
    std::filesystem::path name = path.filename();
    if (!format_of_path(name.native()).compression.empty() ||
        (name.extension() == ".zip" && format_of_path(name.stem().native()).format != nullptr))
      name = name.stem();
    std::string stem = name.stem();
    if (is_pattern) stem.resize(std::min(stem.size(), stem.find_first_of("*?[{")));
    if (!stem.contains('=') && !snake_case(stem).empty()) return snake_case(stem);
  }
  return "";
}

Table work_table(const Table& table, const std::string& schema, const std::string& job) {
  return {schema.empty() ? table.schema : schema,
          fmt::format("_tablepub_{}_{}", hash_of(table.schema + '.' + table.name).substr(0, 10),
                      job.empty() ? "" : hash_of(job).substr(0, 8))};
}

std::optional<std::string> renamed_ddl(const std::string& ddl, const Table& table, const std::string& name) {
  const std::string sql = bare_query(ddl);
  size_t at = 0;
  const auto skip_spaces = [&] { at = std::min(sql.size(), sql.find_first_not_of(" \t\r\n", at)); };
  const auto take = [&](std::string_view word) {
    skip_spaces();
    const bool found = equals_ignoring_case(std::string_view(sql).substr(at, word.size()), word) &&
                       std::string_view(" \t\r\n\"`").contains(sql[at + word.size()]);
    at += found ? word.size() : 0;
    return found;
  };
  for (skip_spaces(); sql.substr(at, 2) == "--"; skip_spaces()) at = sql.find('\n', at);
  if (!take("create")) return std::nullopt;
  take("unlogged");
  if (!take("table") || (take("if") && !(take("not") && take("exists")))) return std::nullopt;
  skip_spaces();
  const size_t start = at;
  size_t end = 0;
  for (char quote = 0; at < sql.size(); ++at) {
    const char c = sql[at];
    if (quote != 0 || c == '"' || c == '`' || c == '\'') {
      quote = quote == 0 ? c : quote == c ? '\0' : quote;
    } else if (c == ';') {
      return std::nullopt;
    } else if (end == 0 && std::string_view(" \t\r\n(").contains(c)) {
      end = at;
    }
  }
  if (end == 0) return std::nullopt;
  const auto parts = split_qualified_name(sql.substr(start, end - start));
  if (folded(parts.back()) != folded(table.name) || (parts.size() > 1 && folded(parts[0]) != folded(table.schema)))
    return std::nullopt;
  return sql.substr(0, start) + name + sql.substr(end);
}

}  // namespace tablepub
