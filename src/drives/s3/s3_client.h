#pragma once

#include "drives/remote/http.h"
#include "drives/s3/aws_profile.h"

namespace tablepub {

// Signs requests, and sends each to its bucket's region.
class S3Client {
 public:
  struct Answer : HttpResponse {
    std::string code;  // Of an error, such as NoSuchKey.
    std::string why;
  };

  explicit S3Client(Link& link);

  // The request's URL is the key.
  Answer send(const std::string& what, const std::string& bucket, const HttpRequest& request);
  const std::string& region() const { return region_; }

 private:
  Answer send_once(const std::string& what, const std::string& bucket, HttpRequest request, const std::string& region);
  AwsKeys keys();

  Link& link_;
  HttpClient http_;
  std::optional<AwsKeys> fixed_keys_;
  std::optional<AwsProfile> profile_;
  std::string endpoint_;
  std::string region_;
  std::optional<std::string> ca_file_;
  std::mutex mutex_;
  Fields regions_;  // Of the buckets that are elsewhere.
};

}  // namespace tablepub
