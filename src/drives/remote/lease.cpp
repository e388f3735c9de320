#include "drives/remote/lease.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

#include "core/repeat.h"
#include "core/text.h"

namespace tablepub {
namespace {

using namespace std::chrono;

constexpr std::string_view kVersion = "1";
// Taking a lock too early costs its holder the job, but no data.
constexpr minutes kClockDifference{5};

// It goes on while the machine sleeps.
nanoseconds since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return seconds(now.tv_sec) + nanoseconds(now.tv_nsec);
}

int64_t now_us() { return floor<microseconds>(system_clock::now()).time_since_epoch().count(); }

// The same for processes that can see each other. Empty if that cannot be told.
const std::string& own_machine() {
  static const std::string kName = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::error_code unknown;
    const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", unknown);
    return boot.empty() || space.empty() ? "" : fmt::format("{:x}", std::hash<std::string>()(boot + space));
  }();
  return kName;
}

}  // namespace

LockState LockState::parse(const std::string& text) {
  const std::vector<std::string> fields = split(text, '.');
  if (fields.size() > 1 && to_number<int>(fields[0]).value_or(0) > 1)
    fail("the destination is locked by a newer tablepub.");
  if (fields.size() != 8 || text.contains('/')) return {.attempt = "unknown"};
  const auto number = [&](size_t i) { return to_number<int64_t>(fields[i]).value_or(0); };
  return {fields[1], fields[2] == "committed", fields[3], fields[4], number(5), number(6), number(7)};
}

std::string LockState::text() const {
  return fmt::format("{}.{}.{}.{}.{}.{}.{}.{}", kVersion, attempt, committed ? "committed" : "staging", holder, machine,
                     process, lasts_ms, renewed_us);
}

Lease::Lease(Store& store, std::string work, std::string holder, const std::string& subject,
             const std::string& only_from)
    : store_(store),
      work_(std::move(work)),
      state_{.holder = std::move(holder),
             .machine = own_machine(),
             .process = ::getpid(),
             .lasts_ms = store.link->lock_timeout.count()} {
  unsigned longest_pause = 40;
  auto next = steady_clock::now();
  store.link->context.wait_for("another job on " + subject, [&] {
    if (steady_clock::now() < next) return false;
    if (try_to_take(only_from)) return true;
    longest_pause = std::min(longest_pause * 3 / 2, 1000U);
    next = steady_clock::now() + milliseconds(std::random_device()() % longest_pause);
    return false;
  });
  if (held_) renewer_ = repeat_every(store.link->lock_timeout / 5, [this] { return keep_alive(); });
}

Lease::~Lease() {
  renewer_ = {};
  if (!held_) return;
  state_.lasts_ms = 0;
  try {
    swap(&*held_);
  } catch (const std::exception& error) {
    store_.link->context.log(Trace::kNormal, error.what());
  }
}

bool Lease::has_expired(const Lock& lock) {
  const LockState other = LockState::parse(lock.text);
  const bool is_dead = !other.machine.empty() && other.machine == own_machine() && other.process > 0 &&
                       ::kill(static_cast<pid_t>(other.process), 0) != 0 && errno == ESRCH;
  const milliseconds lasts(other.lasts_ms);
  return is_dead || other.holder == state_.holder ||
         since_boot() - first_seen_.try_emplace(lock.text, since_boot()).first->second >= lasts ||
         microseconds(now_us() - other.renewed_us) > lasts + kClockDifference;
}

bool Lease::try_to_take(const std::string& only_from) {
  std::vector<Lock> locks = store_.locks(work_);
  const auto is_wanted = [&](const Lock& lock) { return LockState::parse(lock.text).attempt == only_from; };
  if (!only_from.empty() && std::ranges::none_of(locks, is_wanted)) return true;
  state_.attempt = state_.holder;
  state_.committed = false;
  if (locks.empty()) return swap(nullptr);
  if (std::ranges::count_if(locks, [&](const Lock& lock) { return has_expired(lock); }) < std::ssize(locks))
    return false;
  // All who take over must pick the same one, and the others cannot have committed.
  std::ranges::sort(locks, {},
                    [](const Lock& lock) { return std::pair(!LockState::parse(lock.text).committed, lock.text); });
  const LockState dead = LockState::parse(locks[0].text);
  state_.attempt = dead.attempt;
  state_.committed = dead.committed;
  if (!swap(locks.data())) return false;
  for (const Lock& lock : std::span(locks).subspan(1)) store_.drop_lock(work_, lock);
  // One of them may have come to life, and then it is the holder.
  if (locks.size() == 1 || store_.locks(work_).size() == 1) return true;
  store_.drop_lock(work_, *std::exchange(held_, std::nullopt));
  return false;
}

bool Lease::swap(const Lock* old) {
  for (std::optional<Lock> own = old == nullptr ? std::nullopt : std::optional(*old);;) {
    const nanoseconds asked = since_boot();
    state_.renewed_us = std::max(now_us(), state_.renewed_us + 1);
    auto swapped = store_.swap_lock(work_, own ? &*own : nullptr, state_.text());
    if (!swapped) {
      // An earlier request may have had its effect, and lost its answer.
      const std::vector<Lock> locks = store_.locks(work_);
      const auto found =
          std::ranges::find(locks, state_.holder, [](const Lock& lock) { return LockState::parse(lock.text).holder; });
      if (found == locks.end() || (own && found->text == own->text)) {
        held_.reset();
        return false;
      }
      own = *found;
      if (found->text != state_.text()) continue;
    }
    held_ = swapped ? swapped : own;
    confirmed_ = asked;
    return true;
  }
}

void Lease::renew() {
  const nanoseconds before = confirmed_;
  // MinIO lets a conditional write succeed if the object is gone, as it is once another job has come and left.
  if (held_ && swap(&*held_) && since_boot() - before >= milliseconds(state_.lasts_ms) && is_marked_ &&
      !store_.stat(marker_of(work_, state_.holder)))
    store_.drop_lock(work_, *std::exchange(held_, std::nullopt));
  if (!held_)
    throw LockLost(fmt::format("this job was silent for too long, and another has taken over {}.", parent_of(work_)));
}

bool Lease::keep_alive() {
  const std::scoped_lock lock(mutex_);
  try {
    renew();
  } catch (const std::exception& error) {
    store_.link->context.log(Trace::kNormal, error.what());
  }
  return held_.has_value();
}

bool Lease::is_held() {
  const std::scoped_lock lock(mutex_);
  return held_.has_value();
}

bool Lease::is_surely_held() {
  try {
    check();
    return true;
  } catch (const LockLost&) {
    return false;
  }
}

LockState Lease::state() {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void Lease::set(const std::string& attempt, bool committed) {
  const std::scoped_lock lock(mutex_);
  state_.attempt = attempt;
  state_.committed = committed;
  renew();
}

void Lease::check() {
  const std::scoped_lock lock(mutex_);
  if (!held_ || since_boot() - confirmed_ > milliseconds(state_.lasts_ms / 2)) renew();
}

void Lease::release() {
  renewer_ = {};
  check();
  store_.drop_lock(work_, *held_);
  held_.reset();
}

}  // namespace tablepub
