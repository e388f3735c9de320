#include "core/option_value.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.h"
#include "core/text.h"

namespace tablepub {
namespace {

// "1.5GB" with a table of units, or nothing.
std::optional<int64_t> with_unit(std::string_view text, const std::map<std::string, int64_t>& units) {
  const size_t end = std::min(text.size(), text.find_first_not_of("0123456789."));
  const auto number = to_number<double>(text.substr(0, end));
  const auto unit = units.find(ascii_lower(trimmed(text.substr(end))));
  if (!number || unit == units.end()) return std::nullopt;
  const double value = *number * static_cast<double>(unit->second);
  return value < 1e18 ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
}

}  // namespace

void Option::Value::refuse(std::string_view expected) const {
  wrong_usage("--{} takes {}, not {}.{}", option.name, expected, in_quotes(text), did_you_mean(text, option.choices()));
}

// An unset shell variable must not switch an option off unnoticed.
const std::string& Option::Value::filled() const {
  if (text.empty()) refuse("a value");
  return text;
}

size_t Option::Value::choice() const {
  const auto choices = option.choices();
  const auto found = std::ranges::find(choices, ascii_lower(text));
  if (found == choices.end()) refuse("one of " + join(choices));
  return found - choices.begin();
}

int64_t Option::Value::count(int64_t least) const {
  const auto number = to_number<int64_t>(text);
  if (!number || *number < least) refuse(fmt::format("a whole number from {}", least));
  return *number;
}

double Option::Value::percent() const {
  const auto number = to_number<double>(std::string_view(text).substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
  if (!number || std::isnan(*number) || *number < 0 || *number > 100) refuse("a percentage from 0% to 100%");
  return *number;
}

int64_t Option::Value::bytes(int64_t least) const {
  std::map<std::string, int64_t> units = {{"", 1}, {"b", 1}};
  int64_t factor = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    factor *= 1024;
    for (const char* suffix : {"", "b", "ib"}) units[prefix + suffix] = factor;
  }
  const auto size = with_unit(text, units);
  if (!size || *size < least) {
    refuse(least < 1 << 20 ? "a size such as 128MB" : fmt::format("a size of at least {}MB", least >> 20));
  }
  return *size;
}

std::chrono::seconds Option::Value::duration() const {
  const auto seconds = with_unit(text, {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
  if (!seconds) refuse("a time such as 30s, 5m, 2h or 1d");
  return std::chrono::seconds(*seconds);
}

char Option::Value::character() const {
  if (text == "none" || text.empty()) return 0;
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text == "\\x01" || text == "\\001") return '\x01';
  if (text.size() != 1 || static_cast<uint8_t>(text[0]) > 127 || text == "\n" || text == "\r") {
    refuse("one ASCII character, tab, space or none");
  }
  return text[0];
}

char Option::Value::decimal_mark() const {
  if (text == "." || text == "point") return '.';
  if (text != "," && text != "comma") refuse("point (.) or comma (,)");
  return ',';
}

const std::chrono::time_zone* Option::Value::zone() const {
  try {
    return std::chrono::locate_zone(text == "utc" ? "UTC" : text);
  } catch (const std::runtime_error&) {
    refuse("a zone such as UTC or Europe/Berlin");
  }
}

Assignment Option::Value::assignment() const {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) refuse(replace_all(option.placeholder, "...", ""));
  return {std::string(trimmed(std::string_view(text).substr(0, equals))), text.substr(equals + 1)};
}

std::vector<std::string> Option::Value::list() const {
  std::vector<std::string> items(1);
  bool quoted = false;
  for (const char c : text) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == ',' && !quoted) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  for (std::string& item : items) {
    item = std::string(trimmed(item));
    if (item.empty()) refuse("names separated by commas");
  }
  return items;
}

std::vector<PartitionRule> Option::Value::partition_rules() const {
  using Unit = PartitionRule::Unit;
  const std::map<std::string, Unit> units = {
      {"year", Unit::kYear}, {"month", Unit::kMonth}, {"day", Unit::kDay}, {"hour", Unit::kHour}};
  std::vector<PartitionRule> rules;
  for (const std::string& item : list()) {
    const size_t equals = item.find('=');
    const size_t open = item.find('(', equals);
    if (open == std::string::npos || !item.ends_with(')')) {
      rules.push_back({.name = item, .column = item});
      continue;
    }
    const auto unit = units.find(ascii_lower(trimmed(item.substr(equals + 1, open - equals - 1))));
    if (unit == units.end() || equals == 0) refuse("a column, or NAME=UNIT(COLUMN) with year, month, day or hour");
    rules.push_back({.name = std::string(trimmed(item.substr(0, equals))),
                     .column = item.substr(open + 1, item.size() - open - 2),
                     .unit = unit->second});
  }
  return rules;
}

}  // namespace tablepub
