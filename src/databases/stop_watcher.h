#pragma once

#include "core/context.h"
#include "core/repeat.h"

namespace tablepub {

// Calls `interrupt` on a thread of its own once the job is told to stop, to end a call that is waiting on a database.
inline std::jthread watch_for_stop(Progress& progress, std::function<void()> interrupt) {
  return repeat_every(std::chrono::milliseconds(50), [&progress, interrupt = std::move(interrupt)] {
    const bool stops = progress.stop && !progress.committing;
    if (stops) interrupt();
    return !stops;
  });
}

}  // namespace tablepub
