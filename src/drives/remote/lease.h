#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "drives/remote/store.h"

namespace tablepub {

// What a lock says.
struct LockState {
  // One that cannot be read counts as that of a job which has committed nothing.
  static LockState parse(const std::string& text);
  std::string text() const;

  std::string attempt;  // Whose files the work folder holds. It differs from the holder while that one recovers them.
  bool committed = false;
  std::string holder;
  std::string machine;
  int64_t process = 0;
  int64_t lasts_ms = 0;
  int64_t renewed_us = 0;  // By the holder's clock.
};

struct LockLost : Error {
  explicit LockLost(const std::string& message) : Error(Kind::kFailed, message) {}
};

// Holds the lock of a work folder, and renews it. A lock that is not renewed expires, and whoever takes it over changes
// it, so that its old holder no longer can. The commit point is such a change.
class Lease {
 public:
  // Waits for the lock. With `only_from`, it gives up as soon as the lock is no longer that attempt's.
  Lease(Store& store, std::string work, std::string holder, const std::string& subject,
        const std::string& only_from = "");
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  // A lock that was not released is left for the next job, which need not wait.
  ~Lease();

  bool is_held();
  // It asks the server if the lock may have expired.
  bool is_surely_held();
  // If its attempt is not the holder, that one's job died.
  LockState state();
  // All three throw LockLost.
  void set(const std::string& attempt, bool committed);
  // Before a step that would do harm after a takeover.
  void check();
  void release();
  // While the holder has its marker, the lack of it shows a takeover.
  void set_marked(bool marked) { is_marked_ = marked; }

 private:
  bool try_to_take(const std::string& only_from);
  bool has_expired(const Lock& lock);
  // The caller holds the mutex.
  bool swap(const Lock* old);
  void renew();
  bool keep_alive();

  Store& store_;
  std::string work_;
  std::map<std::string, std::chrono::nanoseconds> first_seen_;
  std::mutex mutex_;
  LockState state_;
  std::optional<Lock> held_;
  std::chrono::nanoseconds confirmed_{};
  std::atomic<bool> is_marked_ = false;
  std::jthread renewer_;
};

// A file that lasts from when an attempt holds the lock until another has cleaned up after it.
inline std::string marker_of(const std::string& work, const std::string& attempt) { return work + attempt + ".job"; }

}  // namespace tablepub
