#include "core/context.h"

#include <fmt/chrono.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "core/error.h"

namespace tablepub {
namespace {

constexpr int64_t kFixedBytes = int64_t{64} << 20;
constexpr int64_t kBytesPerThread = int64_t{56} << 20;
constexpr size_t kMaxNotes = 100;

int thread_count(const Job& job) {
  cpu_set_t cores;
  const int available = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  const int64_t affordable = std::max<int64_t>(1, (job.memory - kFixedBytes) / kBytesPerThread);
  return static_cast<int>(std::min<int64_t>(job.threads > 0 ? job.threads : available, affordable));
}

}  // namespace

Run Run::start_now() {
  using namespace std::chrono;
  const auto now = floor<microseconds>(system_clock::now());
  const auto second = floor<seconds>(now);
  return {fmt::format("{:%Y%m%d-%H%M%S}-{:05x}{:05x}", second, (now - second).count(), std::random_device()() >> 12),
          now};
}

Context::Context(const Job& job, Run run, Progress& progress, Log log)
    : job_(job), run_(std::move(run)), progress_(progress), log_(std::move(log)), workers_(thread_count(job)) {}

int64_t Context::row_budget() const { return (job_.memory - kFixedBytes) / 2; }

std::string Context::temp_dir() const {
  return job_.temp_dir.empty() ? std::filesystem::temp_directory_path().string() : job_.temp_dir;
}

void Context::check_stop() const {
  if (progress_.stop) throw Error(Error::Kind::kCancelled, "the job was cancelled.");
}

void Context::wait_for(const std::string& what, const std::function<bool()>& acquire) {
  const auto long_enough = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  for (bool told = false; !acquire();) {
    check_stop();
    if (std::chrono::steady_clock::now() > long_enough && !std::exchange(told, true)) {
      log(Trace::kNormal, "waiting for " + what);
      if (progress_.announce) progress_.announce("Waiting for " + what + "...");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void Context::note(const std::string& text) {
  {
    const std::scoped_lock lock(mutex_);
    if (notes_.size() > kMaxNotes || std::ranges::contains(notes_, text)) return;
    notes_.push_back(notes_.size() < kMaxNotes ? text : "further notes are left out.");
  }
  log(Trace::kNormal, "note: " + text);
}

std::vector<std::string> Context::notes() {
  const std::scoped_lock lock(mutex_);
  return notes_;
}

void Context::forget_notes_after(size_t count) {
  const std::scoped_lock lock(mutex_);
  notes_.resize(std::min(count, notes_.size()));
}

void Context::log(Trace level, const std::string& text) {
  if (!log_ || level > job_.trace) return;
  const std::scoped_lock lock(mutex_);
  log_(text);
}

}  // namespace tablepub
