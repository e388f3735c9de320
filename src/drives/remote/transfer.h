#pragma once

#include <curl/curl.h>

#include <array>
#include <exception>
#include <string>

#include "drives/remote/store.h"

namespace tablepub {

// One of libcurl's handles, with the connections that it keeps open.
class Transfer {
 public:
  explicit Transfer(Link& link);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  // Forgets the last request. `protocols` are those that it may use.
  void start(const std::string& url, const char* protocols);
  void set(CURLoption option, auto value) { curl_easy_setopt(handle_, option, value); }
  void set(CURLoption option, const std::string& text) { curl_easy_setopt(handle_, option, text.c_str()); }
  // Headers, or FTP commands.
  void set_list(CURLoption option, std::span<const std::string> lines);
  // A negative size is unknown.
  void upload(Body& body, int64_t size);
  // Throws a Hiccup if the network is at fault.
  CURLcode run();
  std::string why(CURLcode code) const;
  long status() const;
  curl_socket_t socket() const;

  std::function<void(std::string_view)> on_data;  // Else it goes into `data`.
  std::string data;
  std::vector<std::string> lines;  // The answer's headers, or the server's replies.
  int64_t sent = 0;
  int requests = 0;  // libcurl repeats one by itself if a kept connection turns out dead.

 private:
  size_t guarded(size_t on_error, const std::function<size_t()>& action);

  Link& link_;
  CURL* handle_;
  curl_slist* list_ = nullptr;
  Body* body_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::exception_ptr error_;
  curl_off_t uploaded_ = 0;
  std::chrono::steady_clock::time_point started_;
  std::chrono::steady_clock::time_point moved_;
};

// Percent-escapes all but letters, digits and -._~ and, with `is_path`, slashes.
std::string url_escaped(std::string_view text, bool is_path = false);

}  // namespace tablepub
