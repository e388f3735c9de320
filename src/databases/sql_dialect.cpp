#include "databases/sql_dialect.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/error.h"
#include "core/names.h"
#include "core/text.h"
#include "formats/text/encoding.h"

namespace tablepub {

std::string enclosed(std::string_view text, char mark) {
  return mark + replace_all(text, std::string(1, mark), std::string(2, mark)) + mark;
}

std::string hash_of(std::string_view text) { return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0)); }

std::string shortened_name(const std::string& name, size_t bytes) {
  const std::string suffix = '_' + hash_of(folded(name)).substr(0, 8);
  const std::string prefix = name.substr(0, bytes - suffix.size());
  return prefix.substr(0, valid_utf8_prefix(prefix)) + suffix;
}

std::vector<std::string> split_qualified_name(std::string_view name) {
  std::vector<std::string> parts(1);
  char quote = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (quote == 0 && c == '.') {
      parts.emplace_back();
    } else if (quote == 0 && (c == '"' || c == '`') && parts.back().empty() &&
               name.find(c, i + 1) != std::string_view::npos) {
      quote = c;
    } else if (c != quote) {
      parts.back() += c;
    } else if (name.substr(i + 1).starts_with(quote)) {
      parts.back() += name[++i];
    } else {
      quote = 0;
    }
  }
  if (parts.size() > 2 || std::ranges::contains(parts, ""))
    wrong_usage("{} is not TABLE or SCHEMA.TABLE. Put a name that has dots in double quotes.", in_quotes(name));
  return parts;
}

std::vector<int> type_arguments(std::string_view declared) {
  std::vector<int> numbers;
  const size_t open = declared.find('(');
  if (open == std::string_view::npos) return numbers;
  for (const std::string& text : split(declared.substr(open + 1, declared.find(')') - open - 1), ','))
    numbers.push_back(to_number<int>(trimmed(text)).value_or(0));
  return numbers;
}

std::string bare_query(std::string_view sql) {
  return std::string(sql.substr(0, sql.find_last_not_of("; \t\r\n") + 1));
}

}  // namespace tablepub
