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

// The location as it may be shown and stored.
std::string without_secrets(std::string_view location);

}  // namespace tablepub
