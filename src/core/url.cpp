#include "core/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"

namespace tablepub {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool has_scheme(std::string_view location, std::initializer_list<std::string_view> schemes) {
  return std::ranges::contains(schemes, scheme_of(location));
}
bool is_web(std::string_view location) { return has_scheme(location, {"http", "https"}); }
// Their login is a key, and no part of a file's name.
bool is_bucket(std::string_view location) { return has_scheme(location, {"s3", "s3a", "gs", "gcs"}); }
bool is_drive(std::string_view location) {
  return is_web(location) || is_bucket(location) ||
         has_scheme(location,
                    {"abfss", "abfs", "wasbs", "wasb", "az", "hdfs", "webhdfs", "swebhdfs", "ftp", "ftps", "sftp"});
}

// As they are written.
struct Parts {
  explicit Parts(std::string_view text) : start(text.substr(0, text.find("://") + 3)) {
    text.remove_prefix(start.size());
    const size_t mark = is_drive(start) ? find_options(text) : find_query(text);
    if (mark != kNowhere) query = split(text.substr(mark + 1), '&');
    place = text.substr(0, mark);
    const size_t at = is_drive(start) ? end_of_login(place) : place.rfind('@');
    if (at == kNowhere) return;
    const size_t colon = std::min(at, place.find(':'));
    user = place.substr(0, colon);
    if (colon < at) password = place.substr(colon + 1, at - colon - 1);
    place.remove_prefix(at + 1);
  }

  // A drive's path may have @ in it too, so a login ends in the first part, unless a slash in its password breaks that.
  static size_t end_of_login(std::string_view text) {
    const std::string masked = replace_all(text, "@executionid", "_executionid");
    const std::string_view first = std::string_view(masked).substr(0, masked.find_first_of("/?"));
    const size_t colon = first.rfind(':');
    const bool has_password =
        colon != kNowhere && !first.contains(']') && !to_number<uint16_t>(first.substr(colon + 1));
    const size_t at = has_password || first.contains('@') ? masked.find('@') : kNowhere;
    return at == kNowhere ? at : masked.rfind('@', masked.find_first_of("/?", at));
  }

  // In a drive's path, any other question mark is a wildcard.
  size_t find_options(std::string_view text) const {
    for (size_t mark = text.find('?', end_of_login(text) + 1); mark != kNowhere; mark = text.find('?', mark + 1)) {
      const size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-", mark + 1);
      if (is_web(start) || (end != kNowhere && end > mark + 1 && text[end] == '=')) return mark;
    }
    return kNowhere;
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

}  // namespace

bool is_secret_parameter(std::string_view parameter) {
  const std::string name = ascii_lower(percent_decoded(parameter.substr(0, parameter.find('='))));
  return std::ranges::any_of(
      std::array{"password", "passwd", "pwd", "pass", "passphrase", "secret", "token", "_client_key", "_server_key",
                 "access_key", "account_key", "secret_key", "sig", "delegation"},
      [&](const char* end) { return name.ends_with(end); });
}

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

std::string without_options(std::string_view location) {
  const Parts parts(location);
  const bool has_user = !parts.user.empty() && !is_bucket(location) && !is_web(location);
  return fmt::format("{}{}{}{}", ascii_lower(parts.start), has_user ? parts.user : "", has_user ? "@" : "",
                     parts.place);
}

std::string with_path(std::string_view location, std::string_view more) {
  const size_t end = scheme_of(location).empty() || !is_drive(location)
                         ? location.size()
                         : Parts(location).place.end() - location.begin();
  return fmt::format("{}{}{}{}", location.substr(0, end), location.substr(0, end).ends_with('/') ? "" : "/", more,
                     location.substr(end));
}

std::string without_secrets(std::string_view location) {
  const std::string scheme = scheme_of(location);
  // These are followed by a path, in which @ is an ordinary character.
  if (scheme.empty() || scheme == "file" || scheme == "sqlite" || scheme == "duckdb") return std::string(location);
  Parts parts(location);
  std::erase_if(parts.query, is_secret_parameter);
  if (is_web(location) && location.contains('?')) parts.query = {std::string(kHiddenQuery.substr(1))};
  return fmt::format("{}{}{}{}{}{}", parts.start, parts.user, parts.user.empty() ? "" : "@", parts.place,
                     parts.query.empty() ? "" : "?", join(parts.query, "&"));
}

}  // namespace tablepub
