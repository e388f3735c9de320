#include "cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <iostream>

#include "core/error.h"
#include "core/repeat.h"
#include "core/text.h"

namespace tablepub {
namespace {

std::atomic<Progress*> watched = nullptr;

void on_signal(int /*signal*/) {
  if (Progress* progress = watched) progress->stop = true;
}

// Nothing if the user ends the input or interrupts.
std::optional<std::string> read_secret(const std::string& prompt, const Progress& progress) {
  termios usual{};
  tcgetattr(STDIN_FILENO, &usual);
  termios silent = usual;
  silent.c_lflag &= ~ECHO;
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
  print_message(prompt);
  for (pollfd line{STDIN_FILENO, POLLIN, 0}; !progress.stop && ::poll(&line, 1, 100) <= 0;) {
  }
  std::string secret;
  const bool answered = !progress.stop && std::getline(std::cin, secret);
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
  print_message("\n");
  return answered ? std::optional(secret) : std::nullopt;
}

}  // namespace

void print_data(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail_errno("write", "standard output");
}

void print_message(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void print_notes(std::span<const std::string> notes) {
  for (const std::string& note : notes) print_message(fmt::format("note: {}\n", note));
}

std::string size_text(int64_t bytes) {
  if (bytes < 1000) return counted(bytes, "byte");
  auto size = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGT";
  for (; size >= 1000 && prefixes.size() > 1; prefixes.remove_prefix(1)) size /= 1000;
  return fmt::format("{:.1f} {}B", size, prefixes[0]);
}

Watch::Watch(bool show_progress) {
  watched = &progress;
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // A file size limit then fails the write, as a full disk does, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  progress.announce = [this](const std::string& text) {
    erase();
    print_message(text + '\n');
  };
  if (isatty(STDIN_FILENO) != 0) {
    progress.ask_secret = [this](const std::string& prompt) {
      erase();
      const std::scoped_lock no_drawing(mutex_);
      return read_secret(prompt, progress);
    };
  }
  if (!show_progress || isatty(STDERR_FILENO) == 0) return;
  painter_ = repeat_every(std::chrono::milliseconds(150), [this] {
    const std::scoped_lock lock(mutex_);
    draw();
    return true;
  });
}

Watch::~Watch() {
  painter_ = {};
  erase();
  watched = nullptr;
}

void Watch::draw() {
  constexpr int64_t kBar = 24;
  const int64_t total = std::max<int64_t>(1, progress.bytes_total);
  const int64_t done = std::min<int64_t>(progress.bytes_done, total);
  const std::string line =
      fmt::format("[{:{}}] {:3}%  {}  {}", std::string(done * kBar / total, '#'), kBar, done * 100 / total,
                  counted(progress.rows, "row"), progress.stop ? "stopping" : progress.phase.load());
  winsize window{};
  const size_t width =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col - 1 : line.size();
  print_message(fmt::format("\r{}\033[K", line.substr(0, width)));
  drawn_ = true;
}

void Watch::erase() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(drawn_, false)) print_message("\r\033[K");
}

}  // namespace tablepub
