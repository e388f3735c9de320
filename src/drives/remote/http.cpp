#include "drives/remote/http.h"

#include <ctime>

#include "core/text.h"

namespace tablepub {

std::string HttpResponse::part(int64_t offset, int64_t size) && {
  return status == 206 ? std::move(body) : body.substr(std::min<size_t>(offset, body.size()), size);
}

HttpResponse HttpClient::send(const std::string& what, const HttpRequest& request) {
  const auto connect = [&] { return std::make_unique<Transfer>(link_); };
  return transfers_.with(connect, [&](Transfer& transfer) {
    transfer.start(request.url + (request.query.empty() ? "" : '?' + query_text(request.query)), "http,https");
    std::vector<std::string> headers = {"Expect:"};
    for (const auto& [name, value] : request.headers) headers.push_back(fmt::format("{}: {}", name, value));
    transfer.set_list(CURLOPT_HTTPHEADER, headers);
    transfer.set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    TextBody text(request.body);
    if (request.method == "PUT" || request.method == "POST")
      transfer.upload(request.stream != nullptr ? *request.stream : text,
                      request.stream != nullptr ? -1 : std::ssize(request.body));
    transfer.set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
    if (request.method == "POST" || request.method == "DELETE") transfer.set(CURLOPT_CUSTOMREQUEST, request.method);
    if (request.prepare) request.prepare(transfer);
    if (const CURLcode code = transfer.run(); code != CURLE_OK) link_.refuse(what, transfer.why(code));
    return HttpResponse{transfer.status(), headers_of(transfer), std::exchange(transfer.data, {}),
                        transfer.requests > 1};
  });
}

Fields headers_of(const Transfer& transfer) {
  Fields headers;
  for (const std::string_view line : transfer.lines) {
    if (line.starts_with("HTTP/")) headers.clear();
    if (const size_t colon = line.find(':'); colon != std::string::npos)
      headers[ascii_lower(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  }
  return headers;
}

std::string query_text(const Fields& fields) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : fields) pairs.push_back(url_escaped(name) + '=' + url_escaped(value));
  return join(pairs, "&");
}

std::string range_of(int64_t offset, int64_t size) { return fmt::format("bytes={}-{}", offset, offset + size - 1); }

std::string endpoint_url(std::string_view given) {
  if (given.contains('@') || given.contains('?'))
    wrong_usage("an endpoint is a plain URL, without a login or parameters.");
  return (given.contains("://") ? "" : "https://") + std::string(given.substr(0, given.find_last_not_of('/') + 1));
}

Instant time_of(const std::string& text) {
  std::tm parts{};
  const time_t seconds = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) != nullptr
                             ? timegm(&parts)
                             : curl_getdate(text.c_str(), nullptr);
  return Instant(std::chrono::seconds(std::max<time_t>(seconds, 0)));
}

}  // namespace tablepub
