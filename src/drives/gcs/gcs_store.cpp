#include "drives/gcs/gcs_store.h"

#include <nlohmann/json.hpp>

#include "core/bytes.h"
#include "core/text.h"
#include "drives/gcs/google_login.h"
#include "drives/remote/object_store.h"

namespace tablepub {
namespace {

using Json = nlohmann::json;

// A multiple of 256 KB, as every chunk but the last must be.
constexpr size_t kChunkBytes = 8 << 20;
constexpr long kWantsMore = 308;

std::string reason_in(const HttpResponse& answer) {
  const Json json = Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
  const Json::json_pointer message("/error/message");
  const std::string text =
      json.is_object() && json.contains(message) && json[message].is_string() ? json[message].get<std::string>() : "";
  return fmt::format("status {}{}{}{}", answer.status, text.empty() ? "" : ": ", text,
                     answer.status == 401
                         ? " Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
                         : "");
}

// An upload cannot be held back at its very end, so files are staged as hidden objects, and moved.
class GcsStore : public ObjectStore {
 public:
  explicit GcsStore(std::unique_ptr<Link> own_link)
      : ObjectStore(std::move(own_link), /*takes_parts=*/false),
        http_(*link),
        emulator_(link->setting("endpoint") ? std::nullopt : link->setting("", {"STORAGE_EMULATOR_HOST"})),
        endpoint_(endpoint_url(emulator_ ? (emulator_->contains("://") ? "" : "http://") + *emulator_
                                         : link->setting("endpoint").value_or("storage.googleapis.com"))),
        login_(*link, http_, emulator_.has_value()) {
    traits.connections = link->connections > 0 ? link->connections : 12;  // Each holds a chunk in memory.
  }

  // Without accept-encoding, an object that was stored with gzip would be unpacked, and its ranges ignored.
  std::string read(const Entry& file, int64_t offset, int64_t size) override {
    HttpResponse answer = send("read " + file.path,
                               {.url = object_url(file.path),
                                .query = {{"alt", "media"}, {"generation", file.identity}},
                                .headers = {{"range", range_of(offset, size)}, {"accept-encoding", "gzip"}}},
                               {404, 416});
    return answer.ok() ? std::move(answer).part(offset, size) : "";
  }

  void send(const Staged& file, Body& body) override {
    const std::string what = "write " + file.path;
    link->retry(what, [&] {
      Bytes chunk;
      if (!fill(chunk, 0, body)) return put({file.hidden, file.hidden}, chunk.view());
      const std::string session = send(what, upload(file.hidden, "resumable")).header("location");
      link->keep_secret(session.substr(session.rfind('=') + 1));
      for (int64_t offset = 0;;) {
        const bool more = fill(chunk, offset, body);
        const int64_t size = std::min(chunk.size(), kChunkBytes);
        const std::string range =
            fmt::format("bytes {}-{}/{}", offset, offset + size - 1, more ? "*" : std::to_string(offset + size));
        const HttpResponse answer = send(what,
                                         {.method = "PUT",
                                          .url = session,
                                          .headers = {{"content-range", range}},
                                          .body = chunk.view().substr(0, size)},
                                         {kWantsMore, 404, 410});
        if (answer.ok() && entry_of(top_of(file.path), json_of(what, answer)).size == offset + size) return;
        // It may have kept less than it was sent.
        const std::string kept = answer.header("range");
        const int64_t taken = to_number<int64_t>(kept.substr(kept.find('-') + 1)).value_or(-1) + 1 - offset;
        if (answer.status != kWantsMore || taken <= 0 || taken > size || (taken == size && !more))
          throw Hiccup{"the upload lost its place"};
        std::memmove(chunk.data(), chunk.data() + taken, chunk.size() - taken);
        chunk.resize(chunk.size() - taken);
        offset += taken;
      }
    });
  }

  void land(const Staged& file, bool must_be_new) override {
    const std::string what = "write " + file.path;
    const std::string to = "/o/" + url_escaped(below_top(file.path));
    HttpRequest request{.method = "POST", .url = object_url(file.hidden) + "/moveTo" + to};
    if (must_be_new) request.query["ifGenerationMatch"] = "0";
    HttpResponse answer = send(what, request, {400, 403, 404, 405, 412, 501});
    if (!answer.ok() && answer.status != 412) {
      // Emulators cannot move. Within a bucket, rewriting copies no bytes either.
      if (must_be_new && stat_object(file.path)) link->refuse("create " + file.path, kAppeared);
      request.url = object_url(file.hidden) + "/rewriteTo/b/" + container_of(file.path) + to;
      do {
        answer = send(what, request, {412});
        request.query["rewriteToken"] = answer.ok() ? json_of(what, answer).value("rewriteToken", "") : "";
      } while (!request.query["rewriteToken"].empty());
      if (answer.ok()) remove(file.hidden);
    }
    if (!answer.ok()) link->refuse("create " + file.path, kAppeared);
  }

  bool has_landed(const Staged& file) override {
    const Json hidden = describe(file.hidden);
    const Json landed = hidden.empty() ? hidden : describe(file.path);
    return hidden.empty() || (!landed.empty() && landed.value("size", "") == hidden.value("size", "") &&
                              landed.value("crc32c", "") == hidden.value("crc32c", "?"));
  }

 private:
  // Reads a byte beyond a chunk, and returns whether there is one.
  static bool fill(Bytes& chunk, int64_t offset, Body& body) {
    while (chunk.size() <= kChunkBytes) {
      const size_t room = std::min<size_t>(kChunkBytes + 1 - chunk.size(), 1 << 20);
      const size_t got = body.read(offset + static_cast<int64_t>(chunk.size()), {chunk.room(room), room});
      if (got == 0) return false;
      chunk.resize(chunk.size() + got);
    }
    return true;
  }

  HttpResponse send(const std::string& what, HttpRequest request, std::initializer_list<long> expected = {}) {
    return link->retry(what, [&] {
      if (const std::string token = login_.token(); !token.empty())
        request.headers["authorization"] = "Bearer " + token;
      HttpResponse answer = http_.send(what, request);
      if (answer.may_pass()) throw Hiccup{reason_in(answer)};
      if (!answer.ok() && !std::ranges::contains(expected, answer.status)) link->refuse(what, reason_in(answer));
      return answer;
    });
  }

  Json json_of(const std::string& what, const HttpResponse& answer) {
    Json json = Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
    if (!json.is_object()) link->refuse(what, "the server does not answer as Cloud Storage does");
    return json;
  }

  std::string bucket_url(const std::string& path, const char* service = "") const {
    return fmt::format("{}{}/storage/v1/b/{}", endpoint_, service, container_of(path));
  }
  std::string object_url(const std::string& path) const {
    return bucket_url(path) + "/o/" + url_escaped(below_top(path));
  }

  HttpRequest upload(const std::string& path, const char* kind) const {
    return {.method = "POST",
            .url = bucket_url(path, "/upload") + "/o",
            .query = {{"uploadType", kind}, {"name", below_top(path)}}};
  }

  static Entry entry_of(const std::string& top, const Json& object) {
    return {top + object.value("name", ""), Entry::Kind::kFile,
            to_number<int64_t>(object.value("size", "")).value_or(0), time_of(object.value("updated", "")),
            object.value("generation", "")};
  }

  // Empty if there is no such object.
  Json describe(const std::string& path) {
    const HttpResponse answer = send("look at " + path, {.url = object_url(path)}, {404});
    return answer.ok() ? json_of("look at " + path, answer) : Json::object();
  }

  std::optional<Entry> stat_object(const std::string& path) override {
    const Json object = describe(path);
    return object.empty() ? std::nullopt : std::optional(entry_of(top_of(path), object));
  }

  std::optional<Page> list_page(const std::string& prefix, bool deep, int most, const std::string& token) override {
    HttpRequest request{.url = bucket_url(prefix) + "/o",
                        .query = {{"prefix", below_top(prefix)}, {"maxResults", std::to_string(most)}}};
    if (!deep) request.query["delimiter"] = "/";
    if (!token.empty()) request.query["pageToken"] = token;
    const HttpResponse answer = send("list " + prefix, request, {404});
    if (!answer.ok()) return std::nullopt;
    Json listing = json_of("list " + prefix, answer);
    Page page{.next = listing.value("nextPageToken", "")};
    for (const Json& object : listing["items"]) page.entries.push_back(entry_of(top_of(prefix), object));
    for (const Json& folder : listing["prefixes"])
      page.entries.push_back({top_of(prefix) + folder.get<std::string>(), Entry::Kind::kFolder});
    return page;
  }

  Written write(const std::string& path, std::string_view text, const std::optional<std::string>& version) override {
    HttpRequest request = upload(path, "media");
    request.headers["content-type"] = "application/octet-stream";
    request.body = text;
    if (version) request.query["ifGenerationMatch"] = version->empty() ? "0" : *version;
    const HttpResponse answer = send("write " + path, request, {404, 412});
    using enum Written::Outcome;
    if (!answer.ok()) return {answer.status == 404 ? kNoContainer : kOtherVersion};
    return {kDone, json_of("write " + path, answer).value("generation", "")};
  }

  void remove_version(const std::string& path, const std::string& version) override {
    send("remove " + path,
         {.method = "DELETE",
          .url = object_url(path),
          .query = version.empty() ? Fields() : Fields{{"ifGenerationMatch", version}}},
         {404, 412});
  }

  void make_container(const std::string& path) override {
    if (login_.project().empty() && !emulator_)
      fail("{} does not exist. To have it made, name its project with ?project=NAME or GOOGLE_CLOUD_PROJECT.", path);
    const std::string body = Json{{"name", container_of(path)}}.dump();
    send("make " + path,
         {.method = "POST",
          .url = endpoint_ + "/storage/v1/b",
          .query = {{"project", login_.project()}},
          .headers = {{"content-type", "application/json"}},
          .body = body},
         {409});
  }

  HttpClient http_;
  std::optional<std::string> emulator_;
  std::string endpoint_;
  GoogleLogin login_;
};

}  // namespace

std::unique_ptr<Store> open_gcs(const std::string& location, Context& context) {
  const std::vector<std::string> parameters = {"endpoint",     "project",   "credentials_file",
                                               "access_token", "anonymous", "ca_file"};
  return std::make_unique<GcsStore>(std::make_unique<Link>(location, parameters, context));
}

}  // namespace tablepub
