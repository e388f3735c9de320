#include "drives/gcs/google_login.h"

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "drives/remote/crypto.h"

namespace tablepub {
namespace {

using Clock = std::chrono::system_clock;
using Json = nlohmann::json;

std::string for_jwt(std::string_view bytes) {
  return replace_all(replace_all(replace_all(base64(bytes), "+", "-"), "/", "_"), "=", "");
}

// The parser's own message would quote the secrets.
Fields texts_in(const Json& json) {
  Fields texts;
  if (!json.is_object()) return texts;
  for (const auto& [key, value] : json.items())
    texts[key] = value.is_string() ? value.get<std::string>() : value.dump();
  return texts;
}

}  // namespace

GoogleLogin::GoogleLogin(Link& link, HttpClient& http, bool is_emulated) : link_(link), http_(http) {
  project_ = link.setting("project", {"GOOGLE_CLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"}).value_or("");
  token_ = link.keep_secret(
      link.url.password.value_or(link.setting("access_token", {"GOOGLE_OAUTH_ACCESS_TOKEN"}).value_or("")));
  if (link.flag("anonymous") || is_emulated) token_.clear();
  if (link.flag("anonymous") || is_emulated || !token_.empty()) {
    expires_ = Clock::time_point::max();
    return;
  }
  auto path = link.setting("credentials_file", {"GOOGLE_APPLICATION_CREDENTIALS"});
  const std::string usual =
      link.setting("", {"CLOUDSDK_CONFIG"}).value_or(link.setting("", {"HOME"}).value_or("") + "/.config/gcloud") +
      "/application_default_credentials.json";
  if (std::error_code unknown; !path && std::filesystem::exists(usual, unknown)) path = usual;
  if (!path) return;
  std::ifstream stream(*path);
  if (!stream) fail_errno("read the credentials in", *path);
  file_ = texts_in(Json::parse(stream, nullptr, /*allow_exceptions=*/false));
  if (file_["type"] != "service_account" && file_["type"] != "authorized_user")
    fail("{} holds neither a service account's key nor a user's login. For other kinds, set GOOGLE_OAUTH_ACCESS_TOKEN.",
         *path);
  file_.try_emplace("token_uri", "https://oauth2.googleapis.com/token");
  for (const char* name : {"client_email", "client_id", "private_key", "client_secret", "refresh_token"})
    file_.try_emplace(name);
  link.keep_secret(file_["client_secret"]);
  link.keep_secret(file_["refresh_token"]);
  if (project_.empty()) project_ = file_[file_.contains("project_id") ? "project_id" : "quota_project_id"];
}

HttpRequest GoogleLogin::token_request(std::string& body) const {
  if (file_.empty()) {
    return {.url = fmt::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                               link_.setting("", {"GCE_METADATA_HOST"}).value_or("metadata.google.internal")),
            .headers = {{"metadata-flavor", "Google"}},
            .prepare = [](Transfer& transfer) { transfer.set(CURLOPT_NOPROXY, "*"); }};
  }
  if (file_.at("type") == "authorized_user") {
    body = query_text({{"grant_type", "refresh_token"},
                       {"client_id", file_.at("client_id")},
                       {"client_secret", file_.at("client_secret")},
                       {"refresh_token", file_.at("refresh_token")}});
  } else {
    const int64_t now = Clock::to_time_t(Clock::now());
    const Json claims = {{"iss", file_.at("client_email")},
                         {"scope", "https://www.googleapis.com/auth/devstorage.read_write"},
                         {"aud", file_.at("token_uri")},
                         {"iat", now},
                         {"exp", now + 3600}};
    const std::string claim = for_jwt(R"({"alg":"RS256","typ":"JWT"})") + '.' + for_jwt(claims.dump());
    const auto signature = rsa_sha256(file_.at("private_key"), claim);
    if (!signature) fail("the private key of {} is not valid.", printable(file_.at("client_email")));
    body = query_text({{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                       {"assertion", claim + '.' + for_jwt(*signature)}});
  }
  return {.method = "POST",
          .url = file_.at("token_uri"),
          .headers = {{"content-type", "application/x-www-form-urlencoded"}},
          .body = body};
}

std::string GoogleLogin::token() {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() < expires_) return token_;
  const std::string what = "log in to Google Cloud";
  std::string body;
  const bool had_answered = link_.has_answered;
  HttpResponse answer;
  try {
    answer = http_.send(what, token_request(body));
  } catch (const Hiccup& hiccup) {
    if (!file_.empty() || !hiccup.unreachable || !token_.empty()) throw;
  }
  link_.has_answered = had_answered;
  if (answer.may_pass()) throw Hiccup{fmt::format("Google's login answered with status {}", answer.status)};
  Fields fields = texts_in(Json::parse(answer.body, nullptr, /*allow_exceptions=*/false));
  if (!file_.empty() && fields["access_token"].empty())
    link_.refuse(what, fmt::format("{}: {}", fields["error"], fields["error_description"]));
  token_ = link_.keep_secret(fields["access_token"]);
  // Outside Google's cloud the machine has no account, and public buckets need none.
  expires_ = token_.empty() ? Clock::time_point::max()
                            : Clock::now() + std::chrono::seconds(to_number<int>(fields["expires_in"]).value_or(0) / 2);
  return token_;
}

}  // namespace tablepub
