#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/error.h"
#include "core/url.h"

namespace tablepub {

// A failure that may pass: a lost connection, throttling, a server's own error.
struct Hiccup {
  std::string why;
  bool unreachable = false;  // Worth another try only if the server has answered before.
};

// No attempt at a request got an answer, so it may or may not have taken effect.
struct Unanswered : Error {
  explicit Unanswered(const std::string& message) : Error(Kind::kFailed, message) {}
};

// A job's tie to one server: the address and its options, patience, and the secrets to keep out of messages.
class Link {
 public:
  // `known` are the parameters that the location may have, beside those of every drive.
  Link(const std::string& location, std::vector<std::string> known, Context& context);

  // The parameter, else the first of the variables that is set.
  std::optional<std::string> setting(std::string_view parameter,
                                     std::initializer_list<const char*> variables = {}) const;
  bool flag(std::string_view parameter) const;
  // Returns it.
  std::string keep_secret(std::string secret);

  // Repeats `attempt` while it throws Hiccup, with growing pauses. `what` is as in "read s3://lake/a.csv".
  template <class Attempt>
  std::invoke_result_t<Attempt> retry(const std::string& what, const Attempt& attempt) {
    for (int failures = 0;; ++failures) {
      try {
        return attempt();
      } catch (const Hiccup& hiccup) {
        pause_after(hiccup, what, failures);
      }
    }
  }
  [[noreturn]] void refuse(const std::string& what, const std::string& why);
  // Whether requests under way are no longer wanted.
  bool cancelled() const;
  // How long a connection may be silent.
  std::chrono::seconds patience() const { return tidying ? std::min(timeout, kConnectTimeout) : timeout; }

  Context& context;
  std::string location;
  Url url;
  std::chrono::seconds timeout;
  std::chrono::milliseconds lock_timeout;
  int connections = 0;  // If the user has said.
  std::atomic<bool> has_answered = false;
  std::atomic<bool> tidying = false;  // Requests then go on after a cancel, but are not tried for long.

  static constexpr std::chrono::seconds kConnectTimeout{10};

 private:
  void pause_after(const Hiccup& hiccup, const std::string& what, int failures);
  std::string message(const std::string& what, const std::string& why);
  int64_t number(std::string_view parameter, int64_t usual) const;

  int64_t retries_;
  std::mutex mutex_;
  std::vector<std::string> secrets_;
};

// Connections that are not in use. Any thread may take one.
template <class Connection>
class Pool {
 public:
  using Owner = std::unique_ptr<Connection>;

  // The connection is dropped if `use` throws.
  template <class Use>
  auto with(const std::function<Owner()>& connect, const Use& use) {
    std::unique_lock lock(mutex_);
    Owner connection = idle_.empty() ? nullptr : std::move(idle_.back());
    if (connection) idle_.pop_back();
    lock.unlock();
    if (!connection) connection = connect();
    auto result = use(*connection);
    lock.lock();
    idle_.push_back(std::move(connection));
    return result;
  }

  // After one has turned out dead, the others probably are.
  void clear() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<Owner> idle_;
};

}  // namespace tablepub
