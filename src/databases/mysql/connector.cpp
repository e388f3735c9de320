#include "databases/mysql/connector.h"

#include <errmsg.h>
#include <mysqld_error.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <ranges>

#include "core/login.h"
#include "core/text.h"
#include "databases/session.h"

namespace tablepub::mysql {
namespace {

using Handle = std::unique_ptr<MYSQL, void (*)(MYSQL*)>;
using Settings = std::map<std::string, std::string>;

const std::map<std::string, mysql_option> kTextOptions = {{"ssl-ca", MYSQL_OPT_SSL_CA},
                                                          {"ssl-capath", MYSQL_OPT_SSL_CAPATH},
                                                          {"ssl-cert", MYSQL_OPT_SSL_CERT},
                                                          {"ssl-key", MYSQL_OPT_SSL_KEY},
                                                          {"ssl-crl", MYSQL_OPT_SSL_CRL},
                                                          {"ssl-cipher", MYSQL_OPT_SSL_CIPHER},
                                                          {"tls-version", MARIADB_OPT_TLS_VERSION},
                                                          {"defaults-file", MYSQL_READ_DEFAULT_FILE},
                                                          {"server-public-key-path", MYSQL_SERVER_PUBLIC_KEY}};

std::string option_name(std::string_view name) {
  const std::string tidy = replace_all(ascii_lower(trimmed(name)), "_", "-");
  return tidy == "sslmode" ? "ssl-mode" : tidy == "unix-socket" ? "socket" : tidy;
}

// The library reads option files, but passes over ssl-mode, and would then ask for less than the user has.
void add_tls_options(const std::string& path, Settings& settings) {
  std::ifstream file(path);
  bool applies = false;
  for (std::string line; std::getline(file, line);) {
    line = trimmed(line.substr(0, line.find_first_of("#\r")));
    if (line.starts_with('[')) applies = line == "[client]";
    const std::string name = option_name(line.substr(0, line.find('=')));
    std::string value(trimmed(line.substr(line.find('=') + 1)));
    std::erase_if(value, [](char c) { return c == '"' || c == '\''; });
    if (applies && (name == "ssl-mode" || name == "ssl-ca" || name == "ssl-capath")) settings.try_emplace(name, value);
  }
}

Settings read_settings(const Url& login) {
  std::vector<std::string> known = {"ssl-mode", "socket", "connect-timeout", "charset"};
  std::ranges::copy(kTextOptions | std::views::keys, std::back_inserter(known));
  Settings settings;
  for (const auto& [given, value] : login.parameters) {
    const std::string name = option_name(given);
    if (!std::ranges::contains(known, name))
      wrong_usage("a MySQL URL has no parameter {}.{}", in_quotes(given), did_you_mean(name, known));
    settings[name] = value;
  }
  const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe)
  if (settings.contains("defaults-file")) {
    if (!std::ifstream(settings["defaults-file"])) fail_errno("read", settings["defaults-file"]);
    add_tls_options(settings["defaults-file"], settings);
  } else {
    if (home != nullptr) add_tls_options(std::string(home) + "/.my.cnf", settings);
    for (const char* path : {"/etc/mysql/my.cnf", "/etc/my.cnf"}) add_tls_options(path, settings);
  }
  const bool has_ca = settings.contains("ssl-ca") || settings.contains("ssl-capath");
  std::string& mode = settings.try_emplace("ssl-mode", has_ca ? "verify-ca" : "preferred").first->second;
  mode = option_name(mode);
  if (!std::ranges::contains(std::array{"disabled", "preferred", "required", "verify-ca", "verify-identity"}, mode))
    wrong_usage("ssl-mode is DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.");
  if (mode.starts_with("verify") && !has_ca) wrong_usage("this ssl-mode needs ssl-ca or ssl-capath.");
  return settings;
}

Handle try_connecting(const Url& login, const Settings& settings) {
  static const int kStarted = mysql_library_init(0, nullptr, nullptr);
  std::ignore = kStarted;
  Handle handle(mysql_init(nullptr), mysql_close);
  const auto set = [&](mysql_option option, auto value) { mysql_options(handle.get(), option, &value); };
  mysql_options(handle.get(), MYSQL_READ_DEFAULT_GROUP, "tablepub");
  mysql_options(handle.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  for (const auto& [name, option] : kTextOptions) {
    if (settings.contains(name)) mysql_options(handle.get(), option, settings.at(name).c_str());
  }
  const std::string& mode = settings.at("ssl-mode");
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(mode.starts_with("verify")));
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(mode != "disabled"));
  set(MYSQL_OPT_CONNECT_TIMEOUT,
      settings.contains("connect-timeout") ? to_number<unsigned>(settings.at("connect-timeout")).value_or(10) : 10U);
  set(MYSQL_OPT_LOCAL_INFILE, 1U);
  // Whoever answers at the address could otherwise ask for the password as it is.
  if (!mode.starts_with("verify"))
    mysql_options(handle.get(), MARIADB_OPT_RESTRICTED_AUTH,
                  "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec");
  const auto or_null = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
  const Url::Host host = login.hosts.empty() ? Url::Host() : login.hosts[0];
  // For the library, localhost is a socket file even with a port.
  if (!host.port.empty() && !settings.contains("socket")) set(MYSQL_OPT_PROTOCOL, unsigned{MYSQL_PROTOCOL_TCP});
  mysql_real_connect(handle.get(), or_null(host.name), or_null(login.user),
                     login.password ? login.password->c_str() : nullptr, or_null(login.path),
                     to_number<unsigned>(host.port).value_or(0),
                     settings.contains("socket") ? settings.at("socket").c_str() : nullptr,
                     CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS | CLIENT_MULTI_RESULTS);
  return handle;
}

}  // namespace

Handle connect(const std::string& location, Context& context) {
  Url login = read_login(location, context);
  if (login.hosts.size() > 1) wrong_usage("a MySQL URL has one host.");
  const Settings settings = read_settings(login);
  Handle handle = try_connecting(login, settings);
  if (mysql_errno(handle.get()) == ER_ACCESS_DENIED_ERROR && ask_for_password(login, location, context))
    handle = try_connecting(login, settings);
  const unsigned code = mysql_errno(handle.get());
  const std::string start = "cannot connect to " + without_secrets(location);
  const std::string message = fmt::format("{}: {}.", start, mysql_error(handle.get()));
  if (code == ER_CON_COUNT_ERROR || code == ER_TOO_MANY_USER_CONNECTIONS || code == ER_SERVER_SHUTDOWN)
    throw TransientError(message);
  if (code == CR_CONNECTION_ERROR || code == CR_CONN_HOST_ERROR || code == CR_UNKNOWN_HOST || code == CR_SERVER_LOST ||
      code == CR_SERVER_GONE_ERROR)
    throw TransientError(message, /*is_unreachable=*/true);
  if (code != 0) fail("{}{}", message, code == ER_ACCESS_DENIED_ERROR && !login.password ? kPasswordHint : "");
  const std::string& mode = settings.at("ssl-mode");
  if (mode != "disabled" && mode != "preferred" && mysql_get_ssl_cipher(handle.get()) == nullptr)
    fail("{}: it offers no TLS, which ssl-mode requires.", start);
  // Option files may have said otherwise. A new connection would be outside the transaction.
  const my_bool never = 0;
  mysql_options(handle.get(), MYSQL_OPT_RECONNECT, &never);
  return handle;
}

}  // namespace tablepub::mysql
