#include <algorithm>
#include <array>

#include "core/text.h"
#include "databases/database.h"
#include "databases/sqlite/sqlite_database.h"
#include "drives/drive.h"

namespace tablepub {
namespace {

struct Kind {
  std::string scheme;  // Also its --format.
  std::vector<std::string> extensions;
  std::unique_ptr<Database> (*open)(const std::string& location, Context& context);
};

}  // namespace

std::unique_ptr<Database> find_database(Context& context) {
  const std::array<Kind, 1> kinds = {{
      {"sqlite", {".db", ".sqlite", ".sqlite3", ".db3"}, open_sqlite},
  }};
  const Output& output = context.job().output;
  for (const Kind& kind : kinds) {
    const auto ends = [&](const std::string& extension) { return ascii_lower(output.to).ends_with(extension); };
    const bool by_name = output.write.format.empty() && std::ranges::any_of(kind.extensions, ends);
    if (scheme_of(output.to) == kind.scheme || output.write.format == kind.scheme || by_name)
      return kind.open(output.to, context);
  }
  return nullptr;
}

}  // namespace tablepub
