#pragma once

#include "drives/remote/http.h"

namespace tablepub {

// Google's application default credentials: a service account's key, `gcloud auth application-default login`, or the
// machine's own account.
class GoogleLogin {
 public:
  GoogleLogin(Link& link, HttpClient& http, bool is_emulated);

  // Renewed before it expires. Empty without credentials.
  std::string token();
  const std::string& project() const { return project_; }

 private:
  HttpRequest token_request(std::string& body) const;

  Link& link_;
  HttpClient& http_;
  Fields file_;
  std::string project_;
  std::mutex mutex_;
  std::string token_;
  std::chrono::system_clock::time_point expires_;
};

}  // namespace tablepub
