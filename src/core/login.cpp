#include "core/login.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/error.h"
#include "core/text.h"

namespace tablepub {
namespace {

namespace fs = std::filesystem;

std::string password_in(const std::string& path) {
  std::ifstream file(path);
  if (!file) fail_errno("read the password file", path);
  if ((fs::status(path).permissions() & (fs::perms::group_all | fs::perms::others_all)) != fs::perms::none)
    fail("others may use the password file {0}. Make it private with: chmod 600 {0}", path);
  std::string line;
  std::getline(file, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace

Url read_login(const std::string& location, Context& context) {
  Url url(location);
  if (const auto user = url.parameter("user")) url.user = *user;
  if (const auto password = url.parameter("password")) url.password = password;
  if (const auto path = url.parameter("password_file")) url.password = password_in(*path);
  if (const auto name = url.parameter("password_env")) {
    const char* value = std::getenv(name->c_str());  // NOLINT(concurrency-mt-unsafe)
    if (value == nullptr) fail("the variable that password_env names is not set.");
    url.password = value;
  }
  if (const auto typed = context.typed_passwords.find(location); typed != context.typed_passwords.end())
    url.password = typed->second;
  std::erase_if(url.parameters, [](const Assignment& parameter) {
    return std::ranges::contains(std::array{"user", "password", "password_file", "password_env"}, parameter.first);
  });
  return url;
}

bool ask_for_password(Url& login, const std::string& location, Context& context) {
  if (login.password || !context.progress().ask_secret) return false;
  login.password = context.progress().ask_secret(fmt::format("Password for {}: ", without_secrets(location)));
  context.check_stop();
  if (login.password) context.typed_passwords[location] = *login.password;
  return login.password.has_value();
}

}  // namespace tablepub
