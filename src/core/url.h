#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/job.h"

namespace tablepub {

// The scheme of `s3://bucket/key`, or nothing for a plain path.
std::string scheme_of(std::string_view location);

// A server's address. All parts are percent-decoded.
struct Url {
  struct Host {
    std::string name;
    std::string port;
  };

  // People paste passwords as they are, so one may hold any character, even @ or a slash.
  explicit Url(std::string_view text);

  std::optional<std::string> parameter(std::string_view name) const;

  std::string user;
  std::optional<std::string> password;
  std::vector<Host> hosts;
  std::string path;  // Without its first slash.
  std::vector<Assignment> parameters;
};

bool is_secret_parameter(std::string_view parameter);

// In the place of a web address's query, any part of which may be a secret.
inline constexpr std::string_view kHiddenQuery = "?(hidden)";

// The location as it may be shown and stored.
std::string without_secrets(std::string_view location);
// A drive's URL without its password and parameters.
std::string without_options(std::string_view location);
// A folder's location, with more of the path after it.
std::string with_path(std::string_view location, std::string_view more);

}  // namespace tablepub
