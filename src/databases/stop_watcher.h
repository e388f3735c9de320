#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "core/context.h"

namespace tablepub {

// Calls `interrupt` on a thread of its own once the job is told to stop, to end a call that is waiting on a database.
inline std::jthread watch_for_stop(Progress& progress, std::function<void()> interrupt) {
  return std::jthread([&progress, interrupt = std::move(interrupt)](const std::stop_token& ended) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    while (!sleeper.wait_for(lock, ended, std::chrono::milliseconds(50), [&] { return ended.stop_requested(); })) {
      if (progress.stop && !progress.committing) return interrupt();
    }
  });
}

}  // namespace tablepub
