#include "core/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"

namespace tablepub {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// As they are written.
struct Parts {
  explicit Parts(std::string_view text) : start(text.substr(0, text.find("://") + 3)) {
    text.remove_prefix(start.size());
    const size_t mark = find_query(text);
    if (mark != kNowhere) query = split(text.substr(mark + 1), '&');
    place = text.substr(0, mark);
    const size_t at = place.rfind('@');
    if (at == kNowhere) return;
    const size_t colon = std::min(at, place.find(':'));
    user = place.substr(0, colon);
    if (colon < at) password = place.substr(colon + 1, at - colon - 1);
    place.remove_prefix(at + 1);
  }

  // The first question mark that NAME= follows, unless it is part of a password.
  static size_t find_query(std::string_view text) {
    for (size_t mark = text.find('?'); mark != kNowhere; mark = text.find('?', mark + 1)) {
      const std::string_view name = text.substr(mark + 1, text.find('=', mark) - mark - 1);
      const std::string_view before = text.substr(0, mark);
      const size_t colon = before.rfind(':');
      const bool in_password = colon != kNowhere && !before.contains('@') && !before.contains(']') &&
                               text.find('@', mark) != kNowhere &&
                               !to_number<uint16_t>(before.substr(colon + 1, before.find('/', colon) - colon - 1));
      if (!in_password &&
          std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; }))
        return mark;
    }
    return kNowhere;
  }

  std::string_view start;
  std::string_view user;
  std::optional<std::string_view> password;
  std::string_view place;
  std::vector<std::string> query;
};

bool is_secret(std::string_view parameter) {
  const std::string name = ascii_lower(percent_decoded(parameter.substr(0, parameter.find('='))));
  return std::ranges::any_of(
      std::array{"password", "passwd", "pwd", "pass", "passphrase", "secret", "token", "_client_key", "_server_key"},
      [&](const char* end) { return name.ends_with(end); });
}

}  // namespace

std::string scheme_of(std::string_view location) {
  const std::string_view scheme = location.substr(0, location.find("://"));
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == ':'; };
  return scheme.size() < location.size() && std::ranges::all_of(scheme, fits) ? ascii_lower(scheme) : "";
}

Url::Url(std::string_view text) {
  const Parts parts(text);
  user = percent_decoded(parts.user);
  password = parts.password.transform(percent_decoded);
  const size_t slash = parts.place.find('/');
  if (slash != kNowhere) path = percent_decoded(parts.place.substr(slash + 1));
  for (std::string host : split(parts.place.substr(0, slash), ',')) {
    const size_t colon = host.ends_with(']') ? kNowhere : host.rfind(':');
    const std::string port = colon == kNowhere ? "" : host.substr(colon + 1);
    host = host.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    if (!host.empty() || !port.empty()) hosts.push_back({percent_decoded(host), port});
  }
  for (const std::string& pair : parts.query) {
    const size_t equals = pair.find('=');
    if (pair.empty()) continue;
    parameters.emplace_back(percent_decoded(pair.substr(0, equals)),
                            equals == kNowhere ? "" : percent_decoded(pair.substr(equals + 1)));
  }
}

std::optional<std::string> Url::parameter(std::string_view name) const {
  const auto found = std::ranges::find(parameters, name, &Assignment::first);
  return found == parameters.end() ? std::nullopt : std::optional(found->second);
}

std::string without_secrets(std::string_view location) {
  const std::string scheme = scheme_of(location);
  // These are followed by a path, in which @ is an ordinary character.
  if (scheme.empty() || scheme == "file" || scheme == "sqlite" || scheme == "duckdb") return std::string(location);
  Parts parts(location);
  std::erase_if(parts.query, is_secret);
  return fmt::format("{}{}{}{}{}{}", parts.start, parts.user, parts.user.empty() ? "" : "@", parts.place,
                     parts.query.empty() ? "" : "?", join(parts.query, "&"));
}

}  // namespace tablepub
