#pragma once

#include "drives/remote/http.h"

namespace tablepub {

// Sends requests to one storage account's Blob service, with a key, a SAS or an identity.
class AzureClient {
 public:
  // Those of a shared access signature, which users paste after the path.
  static const std::vector<std::string>& sas_parameters();

  explicit AzureClient(Link& link);

  // The request's URL is CONTAINER or CONTAINER/BLOB. Fails unless the status is a success or one of `expected`.
  HttpResponse send(const std::string& what, HttpRequest request, std::initializer_list<long> expected);
  [[noreturn]] void refuse(const std::string& what, const HttpResponse& answer);

 private:
  void authorize(HttpRequest& request);

  Link& link_;
  HttpClient http_;
  std::string account_;
  std::string endpoint_;
  std::string key_;
  Fields sas_;
  std::function<std::string()> token_;
};

}  // namespace tablepub
