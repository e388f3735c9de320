#include "drives/s3/s3_client.h"

#include <algorithm>

#include "core/text.h"
#include "drives/remote/crypto.h"
#include "drives/remote/xml_answer.h"

namespace tablepub {
namespace {

bool is_host_part(std::string_view name) {
  return !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

}  // namespace

S3Client::S3Client(Link& link) : link_(link), http_(link), ca_file_(link.setting("ca_file", {"AWS_CA_BUNDLE"})) {
  const auto profile = link.setting("profile");
  const auto own_id = link.url.user.empty() ? link.setting("access_key_id") : link.url.user;
  const auto own_secret = link.url.password ? link.url.password : link.setting("secret_access_key");
  const auto id = link.setting("", {"AWS_ACCESS_KEY_ID"});
  const auto secret = link.setting("", {"AWS_SECRET_ACCESS_KEY"});
  if (link.flag("anonymous")) {
    fixed_keys_.emplace();
  } else if (own_id && own_secret) {
    fixed_keys_ = {*own_id, *own_secret, link.setting("session_token").value_or("")};
  } else if (!profile && id && secret && own_id.value_or(*id) == *id) {
    fixed_keys_ = {*id, *secret, link.setting("", {"AWS_SESSION_TOKEN"}).value_or("")};
  } else if (own_id || own_secret) {
    fail("an S3 key needs both its id and its secret. Add ?access_key_id=ID&password_env=VARIABLE to the URL.");
  }
  auto endpoint = link.setting("endpoint", {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  const auto region = link.setting("region", {"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (!fixed_keys_ || !endpoint) profile_.emplace(profile.value_or(""));
  if (!endpoint && !profile_->setting("endpoint_url").empty()) endpoint = profile_->setting("endpoint_url");
  endpoint_ = endpoint ? endpoint_url(*endpoint) : "";
  region_ = region.value_or(profile_ ? profile_->setting("region") : "");
  if (region_.empty()) region_ = "us-east-1";
  if (!is_host_part(region_)) wrong_usage("{} is no region.", in_quotes(region_));
}

AwsKeys S3Client::keys() {
  AwsKeys keys = fixed_keys_ ? *fixed_keys_ : profile_->keys();
  link_.keep_secret(keys.secret);
  link_.keep_secret(keys.token);
  return keys;
}

S3Client::Answer S3Client::send_once(const std::string& what, const std::string& bucket, HttpRequest request,
                                     const std::string& region) {
  std::string server =
      !endpoint_.empty() ? endpoint_
                         : fmt::format("https://s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // A dot in a host's name would not match the certificate.
  const bool in_host = (endpoint_.empty() || link_.flag("bucket_in_host")) && is_host_part(bucket);
  if (in_host) server.insert(server.find("://") + 3, bucket + '.');
  request.url = server + (in_host ? "" : '/' + bucket) +
                (request.url.empty() && !in_host ? "" : '/' + url_escaped(request.url, /*is_path=*/true));
  const AwsKeys own = keys();
  if (!own.token.empty()) request.headers["x-amz-security-token"] = own.token;
  // TLS already guards the bytes.
  request.headers["x-amz-content-sha256"] = server.starts_with("https") ? "UNSIGNED-PAYLOAD" : sha256_hex(request.body);
  request.prepare = [&](Transfer& transfer) {
    if (ca_file_) transfer.set(CURLOPT_CAINFO, *ca_file_);
    if (own.id.empty()) return;
    transfer.set(CURLOPT_PATH_AS_IS, 0L);
    transfer.set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", region));
    transfer.set(CURLOPT_USERNAME, own.id);
    transfer.set(CURLOPT_PASSWORD, own.secret);
  };
  Answer answer{http_.send(what, request)};
  if (answer.ok() && request.method != "POST") return answer;
  // Completing an upload may fail, or break off, after its status has been sent.
  const XmlAnswer xml(answer.body);
  if (answer.ok() && (xml.is("Error") || !xml.root()))
    answer.status = xml.text("Code") == "PreconditionFailed" ? 412 : 500;
  if (answer.ok()) return answer;
  answer.code = xml.text("Code");
  answer.why = answer.code.empty() ? fmt::format("the server answered with status {}", answer.status)
                                   : fmt::format("{}: {}", answer.code, xml.text("Message"));
  if (own.id.empty() && answer.status == 403)
    answer.why += " No credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
  if (!answer.headers.contains("x-amz-bucket-region")) answer.headers["x-amz-bucket-region"] = xml.text("Region");
  return answer;
}

S3Client::Answer S3Client::send(const std::string& what, const std::string& bucket, const HttpRequest& request) {
  // libcurl signs only paths that it has tidied, and that would be another key.
  if (const std::string path = '/' + request.url + '/'; path.contains("/./") || path.contains("/../"))
    link_.refuse(what, "its key has . or .. for a folder");
  bool has_tried = false;
  return link_.retry(what, [&] {
    const bool is_retry = std::exchange(has_tried, true);
    std::unique_lock lock(mutex_);
    const std::string region = regions_.contains(bucket) ? regions_[bucket] : region_;
    lock.unlock();
    Answer answer = send_once(what, bucket, request, region);
    if (const std::string right = answer.header("x-amz-bucket-region");
        (answer.status / 100 == 3 || answer.status == 400) && is_host_part(right) && right != region) {
      lock.lock();
      regions_[bucket] = right;
      lock.unlock();
      answer = send_once(what, bucket, request, right);
    }
    constexpr std::array kPassing = {"RequestTimeout", "ConditionalRequestConflict", "OperationAborted",
                                     "XAmzContentSHA256Mismatch", "IncompleteBody"};
    if (answer.may_pass() || answer.status == 307 || std::ranges::contains(kPassing, answer.code))
      throw Hiccup{answer.why};
    answer.was_repeated |= is_retry;
    return answer;
  });
}

}  // namespace tablepub
