#include "drives/remote/link.h"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <thread>

#include "core/login.h"
#include "core/text.h"

namespace tablepub {

using namespace std::chrono;

Link::Link(const std::string& given, std::vector<std::string> known, Context& job_context)
    : context(job_context),
      location(given),
      url(read_login(given, context)),
      timeout(number("timeout", 60)),
      lock_timeout(seconds(number("lock_timeout", 30))),
      retries_(number("attempts", 9) - 1) {
  known.insert(known.end(), {"timeout", "lock_timeout", "attempts", "connections"});
  for (const auto& [name, value] : url.parameters) {
    if (!std::ranges::contains(known, name))
      wrong_usage("{}:// locations have no parameter {}.{} They take {}.", scheme_of(location), in_quotes(name),
                  did_you_mean(name, known), join(known));
    if (is_secret_parameter(name)) keep_secret(value);
  }
  if (url.password) keep_secret(*url.password);
  connections = static_cast<int>(std::min<int64_t>(number("connections", 0), 256));
}

int64_t Link::number(std::string_view parameter, int64_t usual) const {
  const auto text = url.parameter(parameter);
  const int64_t value = text ? to_number<int32_t>(*text).value_or(0) : usual;
  if (text && value < 1) wrong_usage("the parameter {} takes a whole number from 1.", parameter);
  return value;
}

std::optional<std::string> Link::setting(std::string_view parameter,
                                         std::initializer_list<const char*> variables) const {
  if (auto value = url.parameter(parameter)) return value;
  for (const char* name : variables) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

bool Link::flag(std::string_view parameter) const {
  const std::string value = ascii_lower(url.parameter(parameter).value_or("false"));
  if (value != "true" && value != "false") wrong_usage("the parameter {} takes true or false.", parameter);
  return value == "true";
}

std::string Link::keep_secret(std::string secret) {
  const std::scoped_lock lock(mutex_);
  // A server does not echo a secret by chance, but a short one may be any word of its answer.
  if (secret.size() >= 6 && !std::ranges::contains(secrets_, secret)) secrets_.push_back(secret);
  return secret;
}

std::string Link::message(const std::string& what, const std::string& why) {
  std::string text = why;
  const std::scoped_lock lock(mutex_);
  for (const std::string& secret : secrets_) text = replace_all(text, secret, "***");
  text = printable(text, 700);
  return fmt::format("cannot {}: {}{}", what, text, text.ends_with('.') ? "" : ".");
}

void Link::refuse(const std::string& what, const std::string& why) { fail("{}", message(what, why)); }

bool Link::cancelled() const { return context.progress().stop && !context.progress().committing && !tidying; }

void Link::pause_after(const Hiccup& hiccup, const std::string& what, int failures) {
  constexpr int kRetriesWhenTidying = 2;
  if (cancelled()) context.check_stop();
  if (hiccup.unreachable && !has_answered) refuse(what, hiccup.why);
  if (failures >= retries_ || (tidying && failures >= kRetriesWhenTidying)) throw Unanswered(message(what, hiccup.why));
  // Requests that failed together should not come back together.
  const auto longest = std::min(100U << std::min(failures, 10), 8000U);
  const milliseconds pause(longest / 2 + std::random_device()() % (longest / 2));
  context.log(Trace::kNormal,
              fmt::format("{} Trying again in {:.1f} s.", message(what, hiccup.why), duration<double>(pause).count()));
  for (const auto end = steady_clock::now() + pause; steady_clock::now() < end; std::this_thread::sleep_for(10ms)) {
    if (cancelled()) context.check_stop();
  }
}

}  // namespace tablepub
