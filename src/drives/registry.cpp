

#include "core/error.h"
#include "core/text.h"
#include "core/url.h"
#include "drives/drive.h"
#include "drives/local/local_drive.h"

namespace tablepub {

Location locate(const std::string& location) {
  const std::string scheme = scheme_of(location);
  if (scheme.empty()) return {local_drive(), location};
  if (scheme == "file") return {local_drive(), percent_decoded(location.substr(scheme.size() + 3))};
  wrong_usage("{}:// locations are not supported. Use a local path, or file, sqlite, duckdb, postgresql or mysql.",
              scheme);
}

}  // namespace tablepub
