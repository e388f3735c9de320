#pragma once

#include <map>
#include <string>

#include "drives/remote/transfer.h"

namespace tablepub {

using Fields = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Fields query;
  Fields headers;  // By their names in lower case.
  std::string_view body;
  Body* stream = nullptr;                  // In the place of `body`, if the length is not known.
  std::function<void(Transfer&)> prepare;  // For libcurl's own ways to log in.
};

struct HttpResponse {
  bool ok() const { return status / 100 == 2; }
  bool may_pass() const {
    return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505 && status != 507);
  }
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
  // For a request with a range: its bytes, even if the server sent the whole file.
  std::string part(int64_t offset, int64_t size) &&;

  long status = 0;
  Fields headers;
  std::string body;
  bool was_repeated = false;  // So it may have taken effect twice.
};

class HttpClient {
 public:
  explicit HttpClient(Link& link) : link_(link) {}

  // One attempt. Throws a Hiccup if the network is at fault.
  HttpResponse send(const std::string& what, const HttpRequest& request);

 private:
  Link& link_;
  Pool<Transfer> transfers_;
};

// The last answer's, after any redirects.
Fields headers_of(const Transfer& transfer);
std::string query_text(const Fields& fields);
std::string range_of(int64_t offset, int64_t size);
// With a scheme, and without a slash at its end.
std::string endpoint_url(std::string_view given);
// An HTTP date or an ISO one, to the second, since listings and headers must agree.
Instant time_of(const std::string& text);

}  // namespace tablepub
