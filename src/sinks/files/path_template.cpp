#include "sinks/files/path_template.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"
#include "formats/text/calendar.h"
#include "formats/text/moment.h"

namespace tablepub {
namespace {

using Kind = PathTemplate::Part::Kind;

struct DateToken {
  std::string_view token;
  size_t at;  // In wall_text.
};

constexpr std::array<DateToken, 7> kDateTokens = {
    {{"[YYYY]", 0}, {"[YY]", 2}, {"[MM]", 5}, {"[DD]", 8}, {"[HH]", 11}, {"[MI]", 14}, {"[SS]", 17}}};
constexpr std::string_view kExecutionId = "@executionid";

std::string run_time(const Context& context) {
  const std::string& given = context.job().output.run_date;
  Moment moment{.seconds = std::chrono::floor<std::chrono::seconds>(context.run().started).time_since_epoch().count(),
                .zoned = true};
  if (!given.empty()) {
    const MomentReadings readings(given, "%Y%m%d");
    if (!readings.day_first || readings.day_first != readings.month_first) {
      wrong_usage("--run-date takes a date such as 2027-01-31 or 2027-01-31T09:00, not {}.", in_quotes(given));
    }
    moment = *readings.day_first;
  }
  const auto* zone = context.job().read.zone;
  return wall_text(moment.zoned && zone != nullptr ? utc_to_wall(moment.seconds, *zone) : moment.seconds).value_or("");
}

// The token that the text starts with, or nothing.
std::string_view token_at(std::string_view text) {
  if (text.starts_with("{{")) {
    const size_t end = text.find("}}");
    if (end == std::string_view::npos) wrong_usage("--to has {{{{ without }}}}.");
    return text.substr(0, end + 2);
  }
  if (text.starts_with(kExecutionId)) return kExecutionId;
  const auto* date =
      std::ranges::find_if(kDateTokens, [&](const DateToken& known) { return text.starts_with(known.token); });
  return date == kDateTokens.end() ? "" : date->token;
}

}  // namespace

std::string PathTemplate::date_part(std::string_view token, std::string_view wall_text) {
  return std::string(wall_text.substr(std::ranges::find(kDateTokens, token, &DateToken::token)->at, token.size() - 2));
}

PathTemplate::PathTemplate(const std::string& path, const Context& context)
    : root(path), is_folder(path.ends_with('/')) {
  const std::string now = run_time(context);
  const bool by_row = !context.job().output.date_field.empty();
  size_t first = 0;
  while (first < path.size() && token_at(std::string_view(path).substr(first)).empty()) ++first;
  has_tokens = first < path.size();
  if (has_tokens) root = path.substr(0, path.rfind('/', first) + 1);
  as_written = path.substr(root.size());

  for (std::string_view rest = as_written; !rest.empty();) {
    const std::string_view token = token_at(rest);
    const std::string_view taken = token.empty() ? rest.substr(0, 1) : token;
    rest.remove_prefix(taken.size());
    const bool run_date = token.starts_with('[') && !by_row;
    const std::string fixed = run_date ? date_part(token, now) : std::string(taken);
    pattern += fixed;
    if (token.starts_with('{')) {
      parts.push_back({Kind::kColumn, std::string(trimmed(token.substr(2, token.size() - 4)))});
    } else if (token.starts_with('[') && by_row) {
      parts.push_back({Kind::kDate, fixed});
    } else {
      if (parts.empty() || parts.back().kind != Kind::kText) parts.push_back({Kind::kText, ""});
      parts.back().text += token == kExecutionId ? context.run().id : fixed;
    }
  }
  if (pattern.contains("/../") || pattern.contains("/./") || pattern.contains("//")) {
    wrong_usage("--to cannot have '..', '.' or an empty folder name after its first token.");
  }
  if (by_row && !std::ranges::contains(parts, Kind::kDate, &Part::kind)) {
    wrong_usage(
        "--date-field fills date tokens such as [YYYY], but --to has none. For Hive folders use --partition-by "
        "'dt=day(COLUMN)'.");
  }
}

}  // namespace tablepub
