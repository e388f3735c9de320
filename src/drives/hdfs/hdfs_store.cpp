#include "drives/hdfs/hdfs_store.h"

#include <nlohmann/json.hpp>

#include "core/text.h"
#include "drives/remote/folder_store.h"
#include "drives/remote/http.h"

namespace tablepub {
namespace {

using Json = nlohmann::json;

struct Answer : HttpResponse {
  Json json;
  std::string exception;  // The name of its Java class.
  std::optional<std::string> refusal;
};

// WebHDFS, or HttpFS.
class HdfsStore : public FolderStore {
 public:
  explicit HdfsStore(std::unique_ptr<Link> own_link)
      : FolderStore(std::move(own_link), {.read_bytes = 4 << 20, .reserved = ":"}), http_(*link) {
    const std::string scheme = scheme_of(link->location);
    const Url::Host host = link->url.hosts.empty() ? Url::Host() : link->url.hosts[0];
    // The port of hdfs:// is that of Hadoop's own protocol.
    const bool is_web = scheme != "hdfs";
    const auto given = is_web ? link->setting("endpoint") : link->setting("endpoint", {"TABLEPUB_HDFS_ENDPOINT"});
    if (!given && host.name.empty())
      wrong_usage("name the NameNode's web address, with ?endpoint=http://HOST:9870 or TABLEPUB_HDFS_ENDPOINT.");
    const bool is_secure = scheme == "swebhdfs";
    const std::string usual = fmt::format("http{}://{}:{}", is_secure ? "s" : "", host.name,
                                          is_web && !host.port.empty() ? host.port
                                          : is_secure                  ? "9871"
                                                                       : "9870");
    for (const std::string& endpoint : split(given.value_or(usual), ',')) endpoints_.push_back(endpoint_url(endpoint));
    if (const auto token = link->setting("delegation")) {
      login_["delegation"] = *token;
    } else if (!link->url.password) {
      const std::string user = link->url.user.empty()
                                   ? link->setting("", {"HADOOP_USER_NAME", "USER", "LOGNAME"}).value_or("")
                                   : link->url.user;
      if (!user.empty()) login_["user.name"] = user;
    }
  }

  std::optional<Entry> stat(const std::string& path) override {
    const Answer answer = send("look at", path, "GET", {{"op", "GETFILESTATUS"}});
    if (is_missing(answer)) return std::nullopt;
    return entry_of(path, part_of(answer, "look at " + path, "/FileStatus"));
  }

  std::vector<Entry> children(const std::string& folder, const std::string& /*start*/) override {
    std::vector<Entry> entries;
    for (Fields query = {{"op", "LISTSTATUS_BATCH"}};;) {
      const Answer answer = send("list", folder, "GET", query);
      if (is_missing(answer)) return entries;
      const Json& listing = part_of(answer, "list " + folder, "/DirectoryListing");
      for (const Json& status :
           part_of(answer, "list " + folder, "/DirectoryListing/partialListing/FileStatuses/FileStatus")) {
        const std::string& name = query["startAfter"] = status.value("pathSuffix", "");
        if (!name.empty()) entries.push_back(entry_of(folder + name, status));
      }
      if (listing.value("remainingEntries", 0) == 0) return entries;
    }
  }

  std::string read(const Entry& file, int64_t offset, int64_t size) override {
    Answer answer = send("read", file.path, "GET",
                         {{"op", "OPEN"}, {"offset", std::to_string(offset)}, {"length", std::to_string(size)}});
    if (answer.refusal && !is_missing(answer)) link->refuse("read " + file.path, *answer.refusal);
    return is_still(file) ? std::move(answer.body) : "";
  }

  void inherit(const Staged& file, const Entry& old) override {
    const Answer answer =
        send("write", file.hidden, "PUT",
             {{"op", "SETPERMISSION"}, {"permission", fmt::format("{:o}", old.permissions.value_or(0644))}});
    if (answer.refusal) link->refuse("keep the permissions of " + file.path, *answer.refusal);
  }

 private:
  Refusal write_file(const std::string& path, Body& body) override {
    return send("write", path, "PUT", {{"op", "CREATE"}, {"overwrite", "true"}}, &body).refusal;
  }

  Refusal rename(const std::string& from, const std::string& to, bool replace) override {
    Fields query = {{"op", "RENAME"}, {"destination", '/' + below_top(to)}};
    if (replace) query["renameoptions"] = "OVERWRITE";
    const Answer answer = send("rename", from, "PUT", query);
    // HttpFS knows no options, and shows that by the form of its answer.
    if (replace && answer.json.contains("boolean")) can_overwrite_ = false;
    return answer.refusal;
  }

  bool replaces_in_one_step(const std::string& work) override {
    if (!can_overwrite_) return false;
    rename(work + "none", work + "neither", /*replace=*/true);
    return can_overwrite_;
  }

  Refusal make_folder(const std::string& path) override {
    return send("make", path, "PUT", {{"op", "MKDIRS"}}).refusal;
  }
  Refusal remove_file(const std::string& path) override {
    return send("remove", path, "DELETE", {{"op", "DELETE"}, {"recursive", "false"}}).refusal;
  }
  Refusal remove_folder(const std::string& path) override { return remove_file(path); }

  static bool is_missing(const Answer& answer) {
    return answer.exception == "FileNotFoundException" || answer.refusal.value_or("").contains("is not a directory");
  }

  const Json& part_of(const Answer& answer, const std::string& what, const char* pointer) {
    if (!answer.json.contains(Json::json_pointer(pointer)))
      link->refuse(what, answer.refusal.value_or("the server does not answer as WebHDFS does"));
    return answer.json[Json::json_pointer(pointer)];
  }

  static Entry entry_of(const std::string& path, const Json& status) {
    const int64_t size = status.value("length", int64_t{0});
    const int64_t modified = status.value("modificationTime", int64_t{0});
    return {.path = path,
            .kind = status.value("type", "") == "DIRECTORY" ? Entry::Kind::kFolder : Entry::Kind::kFile,
            .size = size,
            .modified = Instant(std::chrono::milliseconds(modified)),
            .identity = fmt::format("{}:{}", size, modified),
            .permissions = std::strtoul(status.value("permission", "644").c_str(), nullptr, 8)};
  }

  HttpResponse send_once(const std::string& what, HttpRequest request, Body* body) {
    request.prepare = [&](Transfer& transfer) {
      // libcurl tries Kerberos only if the server asks. The cookie that comes back spares later requests that.
      transfer.set(CURLOPT_HTTPAUTH, link->url.password ? CURLAUTH_BASIC : CURLAUTH_NEGOTIATE);
      transfer.set(CURLOPT_USERNAME, link->url.password ? link->url.user : "");
      transfer.set(CURLOPT_PASSWORD, link->url.password.value_or(""));
      transfer.set(CURLOPT_COOKIEFILE, "");
    };
    HttpResponse answer = http_.send(what, request);
    if (answer.status != 307) return answer;
    // The bytes go to a DataNode, whose address holds its own token. A gateway sends them back to itself.
    const std::string next = answer.header("location");
    if (request.url.starts_with("https") && !next.starts_with("https"))
      link->refuse(what, "the server sends the data to an address without TLS");
    if (top_of(next) != top_of(request.url)) request.prepare = nullptr;
    return http_.send(what, {.method = request.method,
                             .url = next,
                             .headers = {{"content-type", "application/octet-stream"}},
                             .stream = body,
                             .prepare = request.prepare});
  }

  Answer send(const char* verb, const std::string& path, const char* method, Fields query, Body* body = nullptr) {
    const std::string what = fmt::format("{} {}", verb, path);
    if (below_top(path).contains(':')) fail("cannot {}: a name in HDFS cannot have a colon.", what);
    query.insert(login_.begin(), login_.end());
    const auto ask = [&](const std::string& endpoint) {
      Answer answer{send_once(what,
                              {.method = method,
                               .url = endpoint + "/webhdfs/v1/" + url_escaped(below_top(path), /*is_path=*/true),
                               .query = query},
                              body)};
      if (!answer.ok() || query["op"] != "OPEN")
        answer.json = Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
      if (!answer.json.is_object()) answer.json = Json::object();
      const Json remote = answer.json.value("RemoteException", Json::object());
      answer.exception = remote.value("exception", "");
      const std::string message =
          remote.value("message", fmt::format("the server answered with status {}", answer.status));
      if (!answer.ok()) answer.refusal = message.substr(0, message.find('\n'));
      if (!answer.json.value("boolean", true)) answer.refusal = "HDFS refuses, and does not say why";
      if (answer.status == 401) link->refuse(what, "the server refuses the login. For Kerberos, run kinit first");
      constexpr std::array kPassing = {"StandbyException", "RetriableException", "SafeModeException",
                                       "RecoveryInProgressException", "AlreadyBeingCreatedException"};
      if (answer.may_pass() || std::ranges::contains(kPassing, answer.exception)) throw Hiccup{*answer.refusal};
      return answer;
    };
    return link->retry(what, [&] {
      // Of several NameNodes, one is active.
      for (size_t tried = 1;; ++tried) {
        const size_t own = active_;
        try {
          return ask(endpoints_[own]);
        } catch (const Hiccup&) {
          active_ = (own + 1) % endpoints_.size();
          if (tried == endpoints_.size()) throw;
        }
      }
    });
  }

  HttpClient http_;
  std::vector<std::string> endpoints_;
  std::atomic<size_t> active_ = 0;
  Fields login_;
  std::atomic<bool> can_overwrite_ = true;
};

}  // namespace

std::unique_ptr<Store> open_hdfs(const std::string& location, Context& context) {
  return std::make_unique<HdfsStore>(
      std::make_unique<Link>(location, std::vector<std::string>{"endpoint", "delegation", "ca_file"}, context));
}

}  // namespace tablepub
