#include "drives/azure/azure_store.h"

#include "core/text.h"
#include "drives/azure/azure_client.h"
#include "drives/remote/crypto.h"
#include "drives/remote/object_store.h"
#include "drives/remote/xml_answer.h"

namespace tablepub {
namespace {

// Tells which upload a blob came from.
constexpr const char* kTagHeader = "x-ms-meta-tablepub";

// A blob's blocks must have names of one length.
std::string block_name(const Staged& file, size_t number) {
  return base64(fmt::format("{:_<42}{:06}", file.tag(), number));
}

// Listings leave out the quotes that headers have.
std::string quoted_etag(const std::string& etag) { return etag.starts_with('"') ? etag : '"' + etag + '"'; }

// Blocks are staged on the blob itself, which stays as it is until their list is committed.
class AzureStore : public ObjectStore {
 public:
  explicit AzureStore(std::unique_ptr<Link> own_link)
      : ObjectStore(std::move(own_link), /*takes_parts=*/true), client_(*link) {
    has_accounts = !link->url.user.empty();
  }

  std::string read(const Entry& file, int64_t offset, int64_t size) override {
    HttpResponse answer =
        send("read", file.path, {.headers = {{"x-ms-range", range_of(offset, size)}, {"if-match", file.identity}}},
             {404, 412, 416});
    return answer.ok() ? std::move(answer).part(offset, size) : "";
  }

  std::string send_part(const Staged& file, size_t number, std::string_view bytes) override {
    if (bytes.empty()) return "";
    const std::string name = block_name(file, number);
    send("write", file.path, {.method = "PUT", .query = {{"comp", "block"}, {"blockid", name}}, .body = bytes});
    return name;
  }

  // Blocks beside an existing blob cannot be removed. They go with its next change, or after a week.
  void abort(const Staged& file, bool all) override {
    if (all && !stat_object(file.path)) remove_version(file.path, "");
  }

  void land(const Staged& file, bool must_be_new) override {
    std::string blocks;
    for (const std::string& name : file.parts)
      blocks += name.empty() ? "" : fmt::format("<Uncommitted>{}</Uncommitted>", name);
    const std::string body = fmt::format(R"(<?xml version="1.0" encoding="utf-8"?><BlockList>{}</BlockList>)", blocks);
    HttpRequest request{
        .method = "PUT", .query = {{"comp", "blocklist"}}, .headers = {{kTagHeader, file.tag()}}, .body = body};
    if (must_be_new) request.headers["if-none-match"] = "*";
    const HttpResponse answer = send("write", file.path, request, {409, 412});
    if (!answer.ok())
      is_other_version(answer) ? link->refuse("create " + file.path, kAppeared)
                               : client_.refuse("write " + file.path, answer);
  }

  // Only an account with a hierarchical namespace has folders to remove.
  void tidy(const std::string& folder, const std::string& top) override {
    for (std::string own = folder; own.size() >= top.size() && !parent_of(own).empty(); own = parent_of(own)) {
      const std::string path = own.substr(0, own.size() - 1);
      if (stat_object(path).value_or(Entry()).kind != Entry::Kind::kFolder || stat(own)) return;
      send("remove", path, {.method = "DELETE"}, {404, 409});
    }
  }

  bool has_landed(const Staged& file) override { return head(file.path).header(kTagHeader) == file.tag(); }

 private:
  HttpResponse send(const char* verb, const std::string& path, HttpRequest request,
                    std::initializer_list<long> expected = {}) {
    request.url = container_of(path) + (below_top(path).empty() ? "" : '/' + below_top(path));
    return client_.send(fmt::format("{} {}", verb, path), std::move(request), expected);
  }

  static bool is_other_version(const HttpResponse& answer) {
    return std::ranges::contains(std::array{"BlobAlreadyExists", "ConditionNotMet", "BlobNotFound"},
                                 answer.header("x-ms-error-code"));
  }

  HttpResponse head(const std::string& path) { return send("look at", path, {.method = "HEAD"}, {404}); }

  // With a hierarchical namespace, a folder looks like an empty blob.
  std::optional<Entry> stat_object(const std::string& path) override {
    const HttpResponse answer = head(path);
    std::optional<Entry> entry = entry_from_head(path, answer, "Azure Storage");
    if (entry && answer.header("x-ms-meta-hdi_isfolder") == "true") entry->kind = Entry::Kind::kFolder;
    return entry;
  }

  std::optional<Page> list_page(const std::string& prefix, bool deep, int most, const std::string& token) override {
    HttpRequest request{
        .query = {
            {"restype", "container"}, {"comp", "list"}, {"include", "metadata"}, {"maxresults", std::to_string(most)}}};
    if (!below_top(prefix).empty()) request.query["prefix"] = below_top(prefix);
    if (!deep) request.query["delimiter"] = "/";
    if (!token.empty()) request.query["marker"] = token;
    const std::string top = top_of(prefix);
    const HttpResponse answer = send("list", top, request, {404});
    if (answer.header("x-ms-error-code") == "ContainerNotFound") return std::nullopt;
    const XmlAnswer listing(answer.body);
    if (!listing.is("EnumerationResults"))
      link->refuse("list " + prefix, "the server does not answer as Azure Storage does");
    Page page{.next = listing.text("NextMarker")};
    for (const pugi::xml_node blob : listing.root().child("Blobs").children()) {
      const bool is_blob = blob.name() == std::string_view("Blob");
      if (blob.type() != pugi::node_element ||
          (is_blob && blob.child("Metadata").child("hdi_isfolder").text().as_bool()))
        continue;
      const pugi::xml_node name = blob.child("Name");
      const pugi::xml_node facts = blob.child("Properties");
      page.entries.push_back(
          {top + (name.attribute("Encoded").as_bool() ? percent_decoded(name.child_value()) : name.child_value()),
           is_blob ? Entry::Kind::kFile : Entry::Kind::kFolder, facts.child("Content-Length").text().as_llong(),
           time_of(facts.child_value("Last-Modified")), quoted_etag(facts.child_value("Etag"))});
    }
    return page;
  }

  Written write(const std::string& path, std::string_view text, const std::optional<std::string>& version) override {
    HttpRequest request{.method = "PUT", .headers = {{"x-ms-blob-type", "BlockBlob"}}, .body = text};
    if (version) request.headers[version->empty() ? "if-none-match" : "if-match"] = version->empty() ? "*" : *version;
    const HttpResponse answer = send("write", path, request, {404, 409, 412});
    using enum Written::Outcome;
    if (answer.header("x-ms-error-code") == "ContainerNotFound") return {kNoContainer};
    if (!answer.ok() && !is_other_version(answer)) client_.refuse("write " + path, answer);
    return {answer.ok() ? kDone : kOtherVersion, answer.header("etag")};
  }

  void remove_version(const std::string& path, const std::string& version) override {
    send("remove", path, {.method = "DELETE", .headers = version.empty() ? Fields() : Fields{{"if-match", version}}},
         {404, 412});
  }

  void make_container(const std::string& path) override {
    const HttpResponse answer = send("make", path, {.method = "PUT", .query = {{"restype", "container"}}}, {409});
    if (!answer.ok() && answer.header("x-ms-error-code") != "ContainerAlreadyExists")
      client_.refuse("make " + path, answer);
  }

  AzureClient client_;
};

}  // namespace

std::unique_ptr<Store> open_azure(const std::string& location, Context& context) {
  std::vector<std::string> parameters = {"endpoint", "account", "account_key", "sas_token", "anonymous", "ca_file"};
  parameters.insert(parameters.end(), AzureClient::sas_parameters().begin(), AzureClient::sas_parameters().end());
  return std::make_unique<AzureStore>(std::make_unique<Link>(location, parameters, context));
}

}  // namespace tablepub
