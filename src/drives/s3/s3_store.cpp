#include "drives/s3/s3_store.h"

#include "core/text.h"
#include "drives/remote/object_store.h"
#include "drives/remote/xml_answer.h"
#include "drives/s3/s3_client.h"

namespace tablepub {
namespace {

using Answer = S3Client::Answer;

// Tells which upload an object came from.
constexpr const char* kTagHeader = "x-amz-meta-tablepub";

// XML cannot hold every character of a key, so listings are asked to escape them.
std::string key_in(const XmlAnswer& listing, const std::string& text) {
  return listing.text("EncodingType") == "url" ? percent_decoded(replace_all(text, "+", " ")) : text;
}

class S3Store : public ObjectStore {
 public:
  explicit S3Store(std::unique_ptr<Link> own_link)
      : ObjectStore(std::move(own_link), /*takes_parts=*/true), client_(*link) {}

  std::string read(const Entry& file, int64_t offset, int64_t size) override {
    Answer answer =
        send("read", file.path, {.headers = {{"range", range_of(offset, size)}, {"if-match", file.identity}}},
             {404, 412, 416});
    return answer.ok() ? std::move(answer).part(offset, size) : "";
  }

  void start_parts(Staged& file) override {
    const Answer answer =
        send("write", file.path, {.method = "POST", .query = {{"uploads", ""}}, .headers = {{kTagHeader, file.tag()}}});
    file.upload = XmlAnswer(answer.body).text("UploadId");
    if (file.upload.empty()) link->refuse("write " + file.path, "the server does not answer as S3 does");
    if (answer.was_repeated) abort_others(file);
  }

  std::string send_part(const Staged& file, size_t number, std::string_view bytes) override {
    const HttpRequest request{.method = "PUT",
                              .query = {{"partNumber", std::to_string(number + 1)}, {"uploadId", file.upload}},
                              .body = bytes};
    const Answer answer = send("write", file.path, request);
    if (!answer.was_repeated) return answer.header("etag");
    // As MinIO gives up on the earlier request, it may remove the part that the later one has stored.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return send("write", file.path, request).header("etag");
  }

  void abort(const Staged& file, bool all) override {
    if (!file.upload.empty()) return abort_upload(file.path, file.upload);
    if (all) abort_others(file);
  }

  void land(const Staged& file, bool must_be_new) override {
    std::string parts;
    for (size_t i = 0; i < file.parts.size(); ++i)
      parts += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, file.parts[i]);
    const std::string body = fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts);
    HttpRequest request{.method = "POST", .query = {{"uploadId", file.upload}}, .body = body};
    if (must_be_new) request.headers["if-none-match"] = "*";
    constexpr int kMostLooks = 4;
    int looks = 0;
    bool in_doubt = false;
    link->retry("write " + file.path, [&] {
      const Answer answer = send("write", file.path, request, {400, 404, 412});
      in_doubt |= answer.was_repeated;
      if (answer.ok() || (in_doubt && has_landed(file))) return;
      if (answer.status == 412) link->refuse("create " + file.path, kAppeared);
      if (answer.code == "InvalidPart" && ++looks == kMostLooks) throw UploadLost(file.path);
      // An earlier request may still be at work, and have taken the parts.
      if (in_doubt || answer.code == "InvalidPart") throw Hiccup{answer.why};
      link->refuse("write " + file.path, answer.why);
    });
  }

  bool has_landed(const Staged& file) override { return head(file.path).header(kTagHeader) == file.tag(); }

 private:
  // Fails unless the status is a success or one of `expected`.
  Answer send(const char* verb, const std::string& path, HttpRequest request,
              std::initializer_list<long> expected = {}) {
    const std::string what = fmt::format("{} {}", verb, path);
    request.url = below_top(path);
    Answer answer = client_.send(what, container_of(path), request);
    if (!answer.ok() && !std::ranges::contains(expected, answer.status)) link->refuse(what, answer.why);
    return answer;
  }

  void abort_upload(const std::string& path, const std::string& upload) {
    send("abort the upload of", path, {.method = "DELETE", .query = {{"uploadId", upload}}}, {404});
  }

  // A key's own uploads come first in the listing.
  void abort_others(const Staged& file) {
    const std::string key = below_top(file.path);
    const XmlAnswer listing(send("list the uploads in", top_of(file.path),
                                 {.query = {{"uploads", ""}, {"prefix", key}, {"encoding-type", "url"}}}, {403, 404})
                                .body);
    for (const pugi::xml_node upload : listing.root().children("Upload")) {
      const std::string id = upload.child_value("UploadId");
      if (key_in(listing, upload.child_value("Key")) == key && id != file.upload) abort_upload(file.path, id);
    }
    if (listing.is("Error") && listing.text("Code") == "AccessDenied")
      link->context.note("an unfinished upload may be left, since the key lacks s3:ListBucketMultipartUploads.");
  }

  Answer head(const std::string& path) {
    Answer answer = send("look at", path, {.method = "HEAD"}, {400, 403, 404});
    if (answer.ok() || answer.status == 404) return answer;
    // A missing key is forbidden to those who may list only some prefixes. A listing also says why it is refused.
    const Page page = list_page(path, /*deep=*/true, 1, "").value_or(Page());
    if (page.entries.empty() || page.entries[0].path != path) return {{.status = 404}};
    return send("look at", path, {.method = "HEAD"}, {404});
  }

  std::optional<Entry> stat_object(const std::string& path) override { return entry_from_head(path, head(path), "S3"); }

  std::optional<Page> list_page(const std::string& prefix, bool deep, int most, const std::string& token) override {
    HttpRequest request{.query = {{"list-type", "2"},
                                  {"prefix", below_top(prefix)},
                                  {"max-keys", std::to_string(most)},
                                  {"encoding-type", "url"}}};
    if (!deep) request.query["delimiter"] = "/";
    if (!token.empty()) request.query["continuation-token"] = token;
    const std::string top = top_of(prefix);
    const Answer answer = send("list", top, request, {404});
    if (answer.code == "NoSuchBucket") return std::nullopt;
    const XmlAnswer listing(answer.body);
    Page page{.next = listing.text("IsTruncated") == "true" ? listing.text("NextContinuationToken") : ""};
    if (!listing.is("ListBucketResult") || (listing.text("IsTruncated") == "true" && page.next.empty()))
      link->refuse("list " + prefix, "the server does not answer as S3 does");
    for (const pugi::xml_node object : listing.root().children("Contents")) {
      page.entries.push_back({top + key_in(listing, object.child_value("Key")), Entry::Kind::kFile,
                              object.child("Size").text().as_llong(), time_of(object.child_value("LastModified")),
                              object.child_value("ETag")});
    }
    for (const pugi::xml_node folder : listing.root().children("CommonPrefixes"))
      page.entries.push_back({top + key_in(listing, folder.child_value("Prefix")), Entry::Kind::kFolder});
    return page;
  }

  Written write(const std::string& path, std::string_view text, const std::optional<std::string>& version) override {
    HttpRequest request{.method = "PUT", .body = text};
    if (version) request.headers[version->empty() ? "if-none-match" : "if-match"] = version->empty() ? "*" : *version;
    const Answer answer = send("write", path, request, {404, 412});
    using enum Written::Outcome;
    if (!answer.ok() && answer.status != 412 && answer.code != "NoSuchBucket" && answer.code != "NoSuchKey")
      link->refuse("write " + path, answer.why);
    return {answer.ok() ? kDone : answer.code == "NoSuchBucket" ? kNoContainer : kOtherVersion, answer.header("etag")};
  }

  void remove_version(const std::string& path, const std::string& version) override {
    // Not every server has conditional deletes.
    if (version.empty() ||
        !std::ranges::contains(
            std::array{204L, 404L, 412L},
            send("remove", path, {.method = "DELETE", .headers = {{"if-match", version}}}, {400, 403, 404, 412, 501})
                .status))
      send("remove", path, {.method = "DELETE"}, {404});
  }

  void make_container(const std::string& path) override {
    const std::string place =
        client_.region() == "us-east-1"
            ? ""
            : fmt::format(
                  "<CreateBucketConfiguration><LocationConstraint>{}</LocationConstraint></CreateBucketConfiguration>",
                  client_.region());
    const Answer answer = send("make", path, {.method = "PUT", .body = place}, {409});
    if (!answer.ok() && answer.code != "BucketAlreadyOwnedByYou") link->refuse("make " + path, answer.why);
  }

  S3Client client_;
};

}  // namespace

std::unique_ptr<Store> open_s3(const std::string& location, Context& context) {
  const std::vector<std::string> parameters = {
      "endpoint",      "region",    "profile",        "access_key_id", "secret_access_key",
      "session_token", "anonymous", "bucket_in_host", "ca_file"};
  return std::make_unique<S3Store>(std::make_unique<Link>(location, parameters, context));
}

}  // namespace tablepub
