#include "drives/sftp/ssh_session.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/login.h"
#include "core/text.h"
#include "drives/remote/crypto.h"

namespace tablepub {
namespace {

// The library would prefer its own ChaCha20, at a tenth of the speed.
constexpr const char* kCiphers =
    "aes128-gcm@openssh.com,aes256-gcm@openssh.com,aes128-ctr,aes256-ctr,aes192-ctr,chacha20-poly1305@openssh.com";

struct KeyKind {
  int known_as;
  const char* methods;
};
constexpr std::array<KeyKind, 5> kKeyKinds = {{
    {LIBSSH2_KNOWNHOST_KEY_ED25519, "ssh-ed25519"},
    {LIBSSH2_KNOWNHOST_KEY_ECDSA_256, "ecdsa-sha2-nistp256"},
    {LIBSSH2_KNOWNHOST_KEY_ECDSA_384, "ecdsa-sha2-nistp384"},
    {LIBSSH2_KNOWNHOST_KEY_ECDSA_521, "ecdsa-sha2-nistp521"},
    {LIBSSH2_KNOWNHOST_KEY_SSHRSA, "rsa-sha2-512,rsa-sha2-256,ssh-rsa"},
}};
constexpr int kPlainAndRaw = LIBSSH2_KNOWNHOST_TYPE_PLAIN | LIBSSH2_KNOWNHOST_KEYENC_RAW;

LIBSSH2_SESSION* new_session(void* owner) {
  static const int kReady = libssh2_init(0);
  LIBSSH2_SESSION* session = kReady == 0 ? libssh2_session_init_ex(nullptr, nullptr, nullptr, owner) : nullptr;
  if (session == nullptr) fail("cannot start libssh2.");
  return session;
}

std::string ssh_folder(const Link& link) { return link.setting("", {"HOME"}).value_or("") + "/.ssh/"; }

}  // namespace

SshSession::SshSession(Link& link, const std::string& what)
    : link_(link),
      what_(what),
      user_(link.url.user.empty() ? link.setting("", {"USER", "LOGNAME"}).value_or("") : link.url.user),
      host_(link.url.hosts[0].name),
      port_(to_number<uint16_t>(link.url.hosts[0].port).value_or(22)),
      connection_(link),
      session_(new_session(&link), libssh2_session_free) {
  connect();
  log_in();
  sftp_ = libssh2_sftp_init(session_.get());
  if (sftp_ == nullptr) hiccup();
}

SshSession::~SshSession() {
  // Nothing is left to say, and a silent server would hold up any goodbye.
  ::shutdown(socket_, SHUT_RDWR);
  if (sftp_ != nullptr) libssh2_sftp_shutdown(sftp_);
}

void SshSession::hiccup() const {
  char* why = nullptr;
  libssh2_session_last_error(session_.get(), &why, nullptr, 0);
  throw Hiccup{why};
}

unsigned long SshSession::failure() const {
  if (libssh2_session_last_errno(session_.get()) != LIBSSH2_ERROR_SFTP_PROTOCOL) hiccup();
  return libssh2_sftp_last_error(sftp_);
}

void SshSession::connect() {
  // libcurl finds the address and makes the connection, and then leaves it alone.
  connection_.start(fmt::format("http://{}:{}", host_.contains(':') ? '[' + host_ + ']' : host_, port_), "http");
  connection_.set(CURLOPT_NOPROXY, "*");
  connection_.set(CURLOPT_CONNECT_ONLY, 1L);
  if (const CURLcode code = connection_.run(); code != CURLE_OK) link_.refuse(what_, connection_.why(code));
  socket_ = connection_.socket();

  const std::string file = link_.setting("known_hosts").value_or(ssh_folder(link_) + "known_hosts");
  const std::unique_ptr<LIBSSH2_KNOWNHOSTS, void (*)(LIBSSH2_KNOWNHOSTS*)> known(libssh2_knownhost_init(session_.get()),
                                                                                 libssh2_knownhost_free);
  for (const std::string& path : {file, std::string("/etc/ssh/ssh_known_hosts")}) {
    // Reading a whole file would stop at the first line of a kind that the library does not know.
    std::ifstream lines(path);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("@revoked")) revoked_ += line + ' ';
      libssh2_knownhost_readline(known.get(), line.data(), line.size(), LIBSSH2_KNOWNHOST_FILE_OPENSSH);
    }
  }
  // A server has several keys, and must be asked for one of a kind that is known for it.
  std::vector<KeyKind> kinds(kKeyKinds.begin(), kKeyKinds.end());
  std::ranges::stable_partition(kinds, [&](const KeyKind& kind) {
    return libssh2_knownhost_checkp(known.get(), host_.c_str(), port_, "?", 1, kPlainAndRaw | kind.known_as, nullptr) ==
           LIBSSH2_KNOWNHOST_CHECK_MISMATCH;
  });
  std::vector<std::string> methods;
  for (const KeyKind& kind : kinds) methods.emplace_back(kind.methods);
  libssh2_session_method_pref(session_.get(), LIBSSH2_METHOD_HOSTKEY, join(methods, ",").c_str());
  libssh2_session_method_pref(session_.get(), LIBSSH2_METHOD_CRYPT_CS, kCiphers);
  libssh2_session_method_pref(session_.get(), LIBSSH2_METHOD_CRYPT_SC, kCiphers);
  libssh2_session_set_timeout(session_.get(), std::chrono::milliseconds(link_.patience()).count());
  const int result = libssh2_session_handshake(session_.get(), socket_);
  if (result == LIBSSH2_ERROR_KEX_FAILURE && !link_.has_answered)
    link_.refuse(what_, "the server and tablepub have no way of encrypting in common");
  if (result != 0) hiccup();
  link_.has_answered = true;
  check_host_key(known.get(), file);
}

void SshSession::check_host_key(LIBSSH2_KNOWNHOSTS* known, const std::string& file) {
  size_t size = 0;
  const char* key = libssh2_session_hostkey(session_.get(), &size, nullptr);
  const char* hash = libssh2_hostkey_hash(session_.get(), LIBSSH2_HOSTKEY_HASH_SHA256);
  if (key == nullptr || hash == nullptr) hiccup();
  const std::string fingerprint = "SHA256:" + replace_all(base64({hash, 32}), "=", "");
  if (revoked_.contains(base64({key, size})))
    link_.refuse(what_, fmt::format("its host key {} is revoked", fingerprint));
  if (const auto pinned = link_.setting("host_key")) {
    if (replace_all(*pinned, "=", "") != fingerprint)
      link_.refuse(what_, fmt::format("its host key is {}, and not the one in the URL", fingerprint));
    return;
  }
  const int verdict = libssh2_knownhost_checkp(known, host_.c_str(), port_, key, size, kPlainAndRaw, nullptr);
  if (verdict == LIBSSH2_KNOWNHOST_CHECK_MATCH) return;
  link_.refuse(
      what_,
      verdict == LIBSSH2_KNOWNHOST_CHECK_MISMATCH
          ? fmt::format("its host key {} is not the one in {}. Someone may be posing as the server", fingerprint, file)
          : fmt::format("its host key is not in {}. If the server's owner confirms it, add ?host_key={} to the URL",
                        file, fingerprint));
}

bool SshSession::try_agent() {
  const std::unique_ptr<LIBSSH2_AGENT, void (*)(LIBSSH2_AGENT*)> agent(libssh2_agent_init(session_.get()),
                                                                       libssh2_agent_free);
  if (!agent || libssh2_agent_connect(agent.get()) != 0 || libssh2_agent_list_identities(agent.get()) != 0)
    return false;
  for (libssh2_agent_publickey* key = nullptr; libssh2_agent_get_identity(agent.get(), &key, key) == 0;) {
    if (libssh2_agent_userauth(agent.get(), user_.c_str(), key) == 0) return true;
  }
  return false;
}

bool SshSession::try_password(std::string_view methods) {
  if (methods.contains("password"))
    return libssh2_userauth_password(session_.get(), user_.c_str(), link_.url.password->c_str()) == 0;
  const auto answer = [](const char*, int, const char*, int, int count, const LIBSSH2_USERAUTH_KBDINT_PROMPT*,
                         LIBSSH2_USERAUTH_KBDINT_RESPONSE* responses, void** link) {
    const std::string& password = *static_cast<Link*>(*link)->url.password;
    if (count == 1) *responses = {strdup(password.c_str()), static_cast<unsigned>(password.size())};
  };
  return libssh2_userauth_keyboard_interactive(session_.get(), user_.c_str(), answer) == 0;
}

void SshSession::log_in() {
  const char* offered = libssh2_userauth_list(session_.get(), user_.c_str(), user_.size());
  if (offered == nullptr) return libssh2_userauth_authenticated(session_.get()) != 0 ? void() : hiccup();
  const std::string methods = offered;
  const auto key_file = link_.setting("key_file");
  const auto try_key = [&](const std::string& file) {
    return libssh2_userauth_publickey_fromfile(session_.get(), user_.c_str(), nullptr, file.c_str(),
                                               link_.url.password.value_or("").c_str()) == 0;
  };
  // With a key file, the password is its passphrase, and never goes to the server.
  if (key_file) {
    if (!std::ifstream(*key_file)) fail_errno("read the key", *key_file);
    if (try_key(*key_file)) return;
  } else if (link_.url.password) {
    if (try_password(methods)) return;
  } else if (methods.contains("publickey")) {
    if (try_agent()) return;
    for (const char* name : {"id_ed25519", "id_ecdsa", "id_rsa"}) {
      if (std::ifstream(ssh_folder(link_) + name) && try_key(ssh_folder(link_) + name)) return;
    }
  }
  constexpr std::array kOfTheNetwork = {LIBSSH2_ERROR_TIMEOUT, LIBSSH2_ERROR_SOCKET_RECV, LIBSSH2_ERROR_SOCKET_SEND,
                                        LIBSSH2_ERROR_SOCKET_TIMEOUT};
  // The library blames the key for some failures of the connection.
  if (std::ranges::contains(kOfTheNetwork, libssh2_session_last_errno(session_.get())) ||
      libssh2_userauth_list(session_.get(), user_.c_str(), user_.size()) == nullptr)
    hiccup();
  if (ask_for_password(link_.url, link_.location, link_.context)) return log_in();
  link_.refuse(what_, fmt::format("the server refuses the {} of {}.{}",
                                  key_file             ? "key or its passphrase"
                                  : link_.url.password ? "password"
                                                       : "keys",
                                  in_quotes(user_), link_.url.password ? "" : kPasswordHint));
}

}  // namespace tablepub
