#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace tablepub {

// Calls `action` after each pause, on a thread of its own, until it returns false or the thread is dropped.
inline std::jthread repeat_every(std::chrono::milliseconds pause, std::function<bool()> action) {
  return std::jthread([pause, action = std::move(action)](const std::stop_token& ended) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    while (!sleeper.wait_for(lock, ended, pause, [&] { return ended.stop_requested(); })) {
      if (!action()) return;
    }
  });
}

}  // namespace tablepub
