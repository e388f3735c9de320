#pragma once

#include <mutex>
#include <string_view>
#include <thread>

#include "core/context.h"

namespace tablepub {

// To standard output, and to standard error.
void print_data(std::string_view text);
void print_message(std::string_view text);
void print_notes(std::span<const std::string> notes);

std::string size_text(int64_t bytes);

// While it lives, Ctrl-C and SIGTERM stop the job in good order, and a terminal shows a progress bar.
class Watch {
 public:
  explicit Watch(bool show_progress);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  Progress progress;

 private:
  void draw();
  void erase();

  std::mutex mutex_;
  bool drawn_ = false;
  std::jthread painter_;
};

}  // namespace tablepub
