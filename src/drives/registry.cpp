#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "core/url.h"
#include "drives/azure/azure_store.h"
#include "drives/drive.h"
#include "drives/ftp/ftp_store.h"
#include "drives/gcs/gcs_store.h"
#include "drives/hdfs/hdfs_store.h"
#include "drives/local/local_drive.h"
#include "drives/remote/remote_drive.h"
#include "drives/s3/s3_store.h"
#include "drives/sftp/sftp_store.h"
#include "drives/web/web_drive.h"

namespace tablepub {
namespace {

struct Kind {
  std::vector<std::string> schemes;
  std::shared_ptr<Drive> (*open)(const std::string& location, Context& context);
};

template <auto kOpen>
std::shared_ptr<Drive> on_server(const std::string& location, Context& context) {
  return make_remote_drive(kOpen(location, context));
}

const Kind& kind_of(const std::string& scheme) {
  static const std::vector<Kind> kKinds = {
      {{"s3", "s3a"}, on_server<open_s3>},    {{"abfss", "abfs", "wasbs", "wasb", "az"}, on_server<open_azure>},
      {{"gs", "gcs"}, on_server<open_gcs>},   {{"hdfs", "webhdfs", "swebhdfs"}, on_server<open_hdfs>},
      {{"ftp", "ftps"}, on_server<open_ftp>}, {{"sftp"}, on_server<open_sftp>},
      {{"https", "http"}, open_web},
  };
  std::vector<std::string> known;
  for (const Kind& kind : kKinds) {
    if (std::ranges::contains(kind.schemes, scheme)) return kind;
    known.push_back(kind.schemes[0]);
  }
  wrong_usage(
      "{}:// locations are not supported. Use a local path, a database (sqlite, duckdb, postgresql, mysql) or a drive "
      "({}).",
      scheme, join(known));
}

}  // namespace

bool is_local(const std::string& location) { return scheme_of(location).empty() || scheme_of(location) == "file"; }

std::string path_of(const std::string& location) {
  if (is_local(location))
    return scheme_of(location).empty() ? location : percent_decoded(location.substr(location.find("://") + 3));
  kind_of(scheme_of(location));
  const std::string path = without_options(location);
  // A server or a container is a folder.
  return path.find('/', path.find("://") + 3) == std::string::npos ? path + '/' : path;
}

Location locate(const std::string& location, Context& context) {
  const std::string path = path_of(location);
  if (is_local(location)) return {local_drive(), path};
  const auto drive = kind_of(scheme_of(location)).open(location, context);
  if (!drive->traits().is_read_only && (path + '/').contains("/../"))
    wrong_usage("a path on a server cannot have '..' in it.");
  return {drive, path};
}

}  // namespace tablepub
