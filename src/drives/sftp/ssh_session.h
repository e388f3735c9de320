#pragma once

#include <libssh2_sftp.h>

#include <memory>
#include <string>

#include "drives/remote/transfer.h"

namespace tablepub {

// A connection to an SFTP server whose host key is known, logged in. Its calls block.
class SshSession {
 public:
  // Throws a Hiccup if the network is at fault.
  SshSession(Link& link, const std::string& what);
  SshSession(const SshSession&) = delete;
  SshSession& operator=(const SshSession&) = delete;
  ~SshSession();

  LIBSSH2_SFTP* sftp() const { return sftp_; }
  // After a call has failed: the server's status. Throws a Hiccup if it gave none.
  unsigned long failure() const;

 private:
  void connect();
  void check_host_key(LIBSSH2_KNOWNHOSTS* known, const std::string& file);
  void log_in();
  bool try_agent();
  bool try_password(std::string_view methods);
  [[noreturn]] void hiccup() const;

  Link& link_;
  std::string what_;
  std::string user_;
  std::string host_;
  int port_;
  std::string revoked_;  // The lines of known_hosts that revoke a key.
  Transfer connection_;
  curl_socket_t socket_ = CURL_SOCKET_BAD;
  std::unique_ptr<LIBSSH2_SESSION, int (*)(LIBSSH2_SESSION*)> session_;
  LIBSSH2_SFTP* sftp_ = nullptr;
};

}  // namespace tablepub
