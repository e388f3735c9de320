#pragma once

#include <arrow/result.h>
#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace tablepub {

// Where in the input something is. Text files count lines; others count rows.
struct Place {
  std::string file;
  int64_t line = 0;
  int64_t row = 0;
  std::string column;
  std::optional<std::string> value;
  std::string detail;  // A server's own words, which may quote values.

  std::string describe() const;
};

// Anything that ends a job. The kind decides the exit status.
class Error : public std::runtime_error {
 public:
  enum class Kind : uint8_t { kFailed, kUsage, kPartial, kCancelled };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Error(Place place, const std::string& why);

  Kind kind() const { return kind_; }
  const Place& place() const { return place_; }
  // The same failure, for a destination that is not, or may not be, as it was.
  Error as_partial(const std::string& state) const;

 private:
  Kind kind_ = Kind::kFailed;
  Place place_;
};

// What was staged is gone, and starting again may work: a lost connection, a deadlock, a server that is starting.
struct TransientError : Error {
  explicit TransientError(const std::string& message, bool is_unreachable = false)
      : Error(Kind::kFailed, message), unreachable(is_unreachable) {}

  bool unreachable;  // Worth another try only if the server has answered before.
};

// Thrown when the input contradicts what its first rows suggested. The job scans all of it and starts again.
struct GuessWrong : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(Error::Kind::kFailed, fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void wrong_usage(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(Error::Kind::kUsage, fmt::format(message, std::forward<Args>(args)...));
}

// Fails with errno's explanation: "cannot VERB PATH: ...".
[[noreturn]] void fail_errno(std::string_view verb, std::string_view path);

// Turn Arrow's statuses into errors. `subject` names what was being worked on.
void check(const arrow::Status& status, std::string_view subject = {});

template <class T>
T unwrap(arrow::Result<T> result, std::string_view subject = {}) {
  if (!result.ok()) check(result.status(), subject);
  return std::move(result).ValueUnsafe();
}

}  // namespace tablepub
