#include <algorithm>
#include <fstream>

#include "core/text.h"
#include "core/url.h"
#include "databases/database.h"
#include "databases/duckdb/duckdb_database.h"
#include "databases/mysql/mysql_database.h"
#include "databases/postgres/postgres_database.h"
#include "databases/sqlite/sqlite_database.h"
#include "drives/drive.h"
#include "drives/local/file.h"

namespace tablepub {
namespace {

struct Kind {
  std::vector<std::string> schemes;  // For one that is a file, the first is also its --format.
  std::vector<std::string> extensions;
  std::string magic;  // Within its files' first bytes.
  std::unique_ptr<Database> (*open)(const std::string& location, Context& context);
};

const std::vector<Kind>& kinds() {
  static const std::vector<Kind> kKinds = {
      {{"sqlite"}, {".db", ".sqlite", ".sqlite3", ".db3"}, "SQLite format 3", open_sqlite},
      {{"duckdb"}, {".duckdb", ".ddb"}, "DUCK", open_duckdb},
      {{"postgresql", "postgres"}, {}, "", open_postgres},
      {{"mysql", "mariadb"}, {}, "", open_mysql},
  };
  return kKinds;
}

const Kind* find_kind(const std::string& location, const std::string& format) {
  const auto find = [](const auto& matches) {
    const auto found = std::ranges::find_if(kinds(), matches);
    return found == kinds().end() ? nullptr : &*found;
  };
  // Other tools write jdbc:postgresql:// and postgresql+psycopg://.
  std::string scheme = scheme_of(location);
  scheme = scheme.substr(scheme.rfind(':') + 1);
  scheme = scheme.substr(0, scheme.find('+'));
  if (!scheme.empty() && scheme != "file")
    return find([&](const Kind& kind) { return std::ranges::contains(kind.schemes, scheme); });
  if (!format.empty()) return find([&](const Kind& kind) { return !kind.magic.empty() && kind.schemes[0] == format; });
  const Kind* by_name = find([name = ascii_lower(location)](const Kind& kind) {
    return std::ranges::any_of(kind.extensions, [&](const std::string& end) { return name.ends_with(end); });
  });
  std::error_code ignored;
  if (by_name == nullptr || !fs::is_regular_file(location, ignored)) return by_name;
  // Both kinds of file are often called .db.
  std::string start(16, '\0');
  std::ifstream(location).read(start.data(), std::ssize(start));
  const Kind* by_content = find([&](const Kind& kind) { return !kind.magic.empty() && start.contains(kind.magic); });
  return by_content != nullptr ? by_content : by_name;
}

}  // namespace

bool is_database(const std::string& location, const std::string& format) {
  return find_kind(location, format) != nullptr;
}

void check_location(const std::string& location) {
  if (scheme_of(location).empty() && (ascii_lower(location).contains("password=") || location.contains("://")))
    wrong_usage("give a database as a URL, such as postgresql://user@host/shop.");
  const Kind* kind = find_kind(location, "");
  if (kind == nullptr) std::ignore = path_of(location);
  if (is_local(location) || (kind != nullptr && !kind->extensions.empty())) return;
  for (const Url::Host& host : Url(location).hosts) {
    // What stands here may be a password that lacks its @host.
    if (!host.port.empty() && !to_number<uint16_t>(host.port)) wrong_usage("the port in the URL is not a number.");
  }
}

std::unique_ptr<Database> find_database(const std::string& location, const std::string& format, Context& context) {
  const Kind* kind = find_kind(location, format);
  return kind == nullptr ? nullptr : kind->open(location, context);
}

}  // namespace tablepub
