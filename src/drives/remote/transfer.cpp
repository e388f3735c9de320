#include "drives/remote/transfer.h"

#include "core/text.h"

namespace tablepub {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLargestAnswer = 256 << 20;

CURL* new_handle() {
  static const CURLcode kReady = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = kReady == CURLE_OK ? curl_easy_init() : nullptr;
  if (handle == nullptr) fail("cannot start libcurl.");
  return handle;
}

}  // namespace

Transfer::Transfer(Link& link) : link_(link), handle_(new_handle()) {}

Transfer::~Transfer() {
  curl_easy_cleanup(handle_);
  curl_slist_free_all(list_);
}

// Exceptions must not pass through libcurl.
size_t Transfer::guarded(size_t on_error, const std::function<size_t()>& action) {
  try {
    const size_t result = action();
    moved_ = Clock::now();
    return result;
  } catch (...) {
    error_ = std::current_exception();
    return on_error;
  }
}

void Transfer::start(const std::string& url, const char* protocols) {
  curl_easy_reset(handle_);
  on_data = nullptr;
  data.clear();
  lines.clear();
  error_text_[0] = '\0';
  set(CURLOPT_URL, url);
  set(CURLOPT_PROTOCOLS_STR, protocols);
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_CONNECTTIMEOUT, std::min(Link::kConnectTimeout, link_.timeout).count());
  set(CURLOPT_SERVER_RESPONSE_TIMEOUT, link_.timeout.count());
  set(CURLOPT_BUFFERSIZE, 128L << 10);
  set(CURLOPT_UPLOAD_BUFFERSIZE, 256L << 10);
  set(CURLOPT_ERRORBUFFER, error_text_.data());
  set(CURLOPT_USERAGENT, "tablepub");
  if (const auto file = link_.setting("ca_file", {"CURL_CA_BUNDLE", "SSL_CERT_FILE"})) set(CURLOPT_CAINFO, *file);
  for (const CURLoption option : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA,
                                  CURLOPT_XFERINFODATA, CURLOPT_PREREQDATA})
    set(option, this);
  set(
      CURLOPT_WRITEFUNCTION, +[](const char* bytes, size_t /*one*/, size_t size, Transfer* self) {
        return self->guarded(CURL_WRITEFUNC_ERROR, [&] {
          self->on_data ? self->on_data({bytes, size}) : void(self->data.append(bytes, size));
          if (self->data.size() > kLargestAnswer) fail("a server's answer is larger than the limit of 256 MB.");
          return size;
        });
      });
  set(
      CURLOPT_HEADERFUNCTION, +[](const char* bytes, size_t /*one*/, size_t size, Transfer* self) {
        return self->guarded(CURL_WRITEFUNC_ERROR, [&] {
          const std::string_view line(bytes, size);
          self->lines.emplace_back(line.substr(0, line.find_last_not_of("\r\n") + 1));
          return size;
        });
      });
  requests = 0;
  set(
      CURLOPT_PREREQFUNCTION, +[](Transfer* self, char*, char*, int, int) {
        ++self->requests;
        return CURL_PREREQFUNC_OK;
      });
  // libcurl's own limit would count the time in which the job has nothing to send yet.
  set(CURLOPT_NOPROGRESS, 0L);
  set(
      CURLOPT_XFERINFOFUNCTION, +[](Transfer* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t uploaded) {
        const auto now = Clock::now();
        if (std::exchange(self->uploaded_, uploaded) != uploaded) self->moved_ = now;
        // A short request may end, so that what it made is known and can be removed.
        const bool unwanted = self->link_.cancelled() && now - self->started_ > std::chrono::seconds(1);
        return unwanted || now - self->moved_ > self->link_.patience() ? 1 : 0;
      });
}

void Transfer::set_list(CURLoption option, std::span<const std::string> given) {
  curl_slist_free_all(std::exchange(list_, nullptr));
  for (const std::string& line : given) {
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
      fail("a name or key for this server has a line break in it.");
    list_ = curl_slist_append(list_, line.c_str());
  }
  set(option, list_);
}

void Transfer::upload(Body& body, int64_t size) {
  body_ = &body;
  sent = 0;
  set(CURLOPT_UPLOAD, 1L);
  set(CURLOPT_INFILESIZE_LARGE, curl_off_t{size});
  set(
      CURLOPT_READFUNCTION, +[](char* out, size_t /*one*/, size_t room, Transfer* self) {
        return self->guarded(CURL_READFUNC_ABORT, [&] {
          const size_t got = self->body_->read(self->sent, {out, room});
          self->sent += static_cast<int64_t>(got);
          return got;
        });
      });
  set(
      CURLOPT_SEEKFUNCTION, +[](Transfer* self, curl_off_t offset, int /*from_start*/) {
        self->sent = offset;
        return CURL_SEEKFUNC_OK;
      });
}

CURLcode Transfer::run() {
  started_ = moved_ = Clock::now();
  const CURLcode code = curl_easy_perform(handle_);
  if (!lines.empty()) link_.has_answered = true;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  curl_off_t connected = 0;
  curl_easy_getinfo(handle_, CURLINFO_CONNECT_TIME_T, &connected);
  switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
      throw Hiccup{fmt::format("the server did not answer for {} s", link_.patience().count())};
    case CURLE_OPERATION_TIMEDOUT: throw Hiccup{why(code), connected == 0};
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR: throw Hiccup{why(code), true};
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_SEND_FAIL_REWIND: throw Hiccup{why(code)};
    default: return code;
  }
}

std::string Transfer::why(CURLcode code) const {
  const std::string text = error_text_[0] != '\0' ? error_text_.data() : curl_easy_strerror(code);
  return code == CURLE_PEER_FAILED_VERIFICATION
             ? text + ". If a private authority signed it, add ?ca_file=FILE to the URL"
             : text;
}

long Transfer::status() const {
  long status = 0;
  curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

curl_socket_t Transfer::socket() const {
  curl_socket_t socket = CURL_SOCKET_BAD;
  curl_easy_getinfo(handle_, CURLINFO_ACTIVESOCKET, &socket);
  return socket;
}

std::string url_escaped(std::string_view text, bool is_path) {
  std::string escaped;
  for (const char c : text) {
    const bool plain = is_letter(c) || is_digit(c) || std::string_view("-._~").contains(c) || (is_path && c == '/');
    escaped += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return escaped;
}

}  // namespace tablepub
