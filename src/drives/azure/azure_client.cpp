#include "drives/azure/azure_client.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "core/text.h"
#include "drives/azure/azure_identity.h"
#include "drives/remote/crypto.h"
#include "drives/remote/xml_answer.h"

namespace tablepub {
namespace {

Fields pairs_in(std::string_view text, char separator) {
  Fields pairs;
  for (const std::string& pair : split(text, separator)) {
    if (pair.contains('='))
      pairs[std::string(trimmed(pair.substr(0, pair.find('='))))] = pair.substr(pair.find('=') + 1);
  }
  return pairs;
}

std::string reason_in(const HttpResponse& answer) {
  const std::string message = XmlAnswer(answer.body).text("Message");
  const std::string code = answer.header("x-ms-error-code");
  return fmt::format("{}{}{}", code.empty() ? fmt::format("the server answered with status {}", answer.status) : code,
                     message.empty() ? "" : ": ", message.substr(0, message.find('\n')));
}

}  // namespace

const std::vector<std::string>& AzureClient::sas_parameters() {
  static const std::vector<std::string> kNames =
      split("sv ss srt sr sp st se sip spr si sig sdd ses skoid sktid skt ske sks skv saoid suoid scid", ' ');
  return kNames;
}

AzureClient::AzureClient(Link& link) : link_(link), http_(link) {
  // In CONTAINER@ACCOUNT.dfs.core.windows.net, the container stands where a user would.
  const std::string host = link.url.user.empty() || link.url.hosts.empty() ? "" : link.url.hosts[0].name;
  Fields connection = pairs_in(link.setting("", {"AZURE_STORAGE_CONNECTION_STRING"}).value_or(""), ';');
  const std::string usual_account =
      link.setting("", {"AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"}).value_or(connection["AccountName"]);
  account_ = host.empty() ? link.setting("account").value_or(usual_account) : host.substr(0, host.find('.'));
  if (account_.empty() || !std::ranges::all_of(account_, [](char c) { return is_letter(c) || is_digit(c); }))
    wrong_usage("name the storage account, as in abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH.");
  // One account's secret is not sent to another.
  if (!connection["AccountName"].empty() && connection["AccountName"] != account_) connection.clear();
  const bool is_usual = usual_account.empty() || usual_account == account_;

  const std::string suffix = connection["EndpointSuffix"].empty() ? "core.windows.net" : connection["EndpointSuffix"];
  const std::string own_host = host.contains('.') ? replace_all(host, ".dfs.", ".blob.") : account_ + ".blob." + suffix;
  endpoint_ = endpoint_url(
      link.setting("endpoint").value_or(connection["BlobEndpoint"].empty() ? own_host : connection["BlobEndpoint"]));

  if (link.flag("anonymous")) return;
  for (const auto& [name, value] : link.url.parameters) {
    if (std::ranges::contains(sas_parameters(), name)) sas_[name] = value;
  }
  if (!sas_.empty() && !sas_.contains("sig"))
    fail("the shared access signature lacks its sig. Give it in AZURE_STORAGE_SAS_TOKEN, or in a saved connection.");
  std::string key = link.url.password.value_or(link.setting("account_key").value_or(""));
  std::string sas = link.setting("sas_token").value_or("");
  if (key.empty() && sas.empty() && sas_.empty()) {
    key = is_usual
              ? link.setting("", {"AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"}).value_or(connection["AccountKey"])
              : connection["AccountKey"];
    sas = is_usual ? link.setting("", {"AZURE_STORAGE_SAS_TOKEN"}).value_or(connection["SharedAccessSignature"])
                   : connection["SharedAccessSignature"];
  }
  if (!key.empty()) {
    key_ = from_base64(link.keep_secret(key)).value_or("");
    if (key_.empty()) fail("the key of the storage account {} is not valid base64.", account_);
    return;
  }
  for (const auto& [name, value] : pairs_in(sas.substr(sas.starts_with('?') ? 1 : 0), '&'))
    sas_[name] = percent_decoded(value);
  if (sas_.contains("sig")) link.keep_secret(sas_["sig"]);
  if (sas_.empty()) token_ = azure_identity();
}

// "Authorize with Shared Key", in Azure Storage's REST reference.
void AzureClient::authorize(HttpRequest& request) {
  request.headers["x-ms-version"] = "2021-12-02";
  request.headers["x-ms-date"] = fmt::format(
      "{:%a, %d %b %Y %H:%M:%S} GMT", std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
  if (key_.empty()) {
    request.query.insert(sas_.begin(), sas_.end());
    if (token_) request.headers["authorization"] = "Bearer " + link_.keep_secret(token_());
    return;
  }
  const auto header = [&](const char* name) { return request.headers.contains(name) ? request.headers.at(name) : ""; };
  std::string text = fmt::format("{}\n\n\n{}\n\n\n\n\n{}\n{}\n\n\n", request.method,
                                 request.body.empty() ? "" : std::to_string(request.body.size()), header("if-match"),
                                 header("if-none-match"));
  for (const auto& [name, value] : request.headers) {
    if (name.starts_with("x-ms-")) text += fmt::format("{}:{}\n", name, value);
  }
  text += '/' + account_ + request.url.substr(request.url.find('/', request.url.find("://") + 3));
  for (const auto& [name, value] : request.query) text += fmt::format("\n{}:{}", name, value);
  request.headers["authorization"] = fmt::format("SharedKey {}:{}", account_, base64(hmac_sha256(key_, text)));
}

HttpResponse AzureClient::send(const std::string& what, HttpRequest request, std::initializer_list<long> expected) {
  request.url = endpoint_ + '/' + url_escaped(request.url, /*is_path=*/true);
  return link_.retry(what, [&] {
    authorize(request);
    HttpResponse answer = http_.send(what, request);
    if (answer.may_pass() || answer.header("x-ms-error-code") == "ContainerBeingDeleted")
      throw Hiccup{reason_in(answer)};
    if (!answer.ok() && !std::ranges::contains(expected, answer.status)) refuse(what, answer);
    return answer;
  });
}

void AzureClient::refuse(const std::string& what, const HttpResponse& answer) {
  link_.refuse(what, reason_in(answer) + (answer.status == 401 || answer.status == 403
                                              ? " (the credentials are wrong, or lack this right)"
                                              : ""));
}

}  // namespace tablepub
