#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "drives/drive.h"
#include "drives/local/local_drive.h"

namespace tablepub {

std::string scheme_of(std::string_view location) {
  const std::string_view scheme = location.substr(0, location.find("://"));
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '+' || c == ':'; };
  return scheme.size() < location.size() && std::ranges::all_of(scheme, fits) ? ascii_lower(scheme) : "";
}

Location locate(const std::string& location) {
  const std::string scheme = scheme_of(location);
  if (scheme.empty()) return {local_drive(), location};
  if (scheme == "file") return {local_drive(), percent_decoded(location.substr(scheme.size() + 3))};
  wrong_usage("{}:// locations are not supported. Use a local path, file:// or, as a destination, sqlite://.", scheme);
}

}  // namespace tablepub
