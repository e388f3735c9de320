// Preloaded into tablepub by the crash tests, so that the product needs no hooks.
//
// It counts the calls that change a file system. At call number FAULT_STEP, FAULT=kill ends the process as SIGKILL
// does, and FAULT=full makes that call and each later one that needs space fail with ENOSPC.
//
// With FAULT_ON=network it counts what is sent to servers instead. FAULT=stop then freezes the process as SIGSTOP does,
// and FAULT=drop cuts the connection after the bytes have left, so that their answer is lost.
#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

bool is_set(const char* variable, std::string_view value) {
  const char* own = std::getenv(variable);
  return own != nullptr && own == value;
}

// Returns the number of calls since the chosen one, which is negative before it.
long count_call(bool on_network) {
  static std::atomic<long> calls = 0;
  static const long kStep = std::strtol(std::getenv("FAULT_STEP"), nullptr, 10);
  if (on_network != is_set("FAULT_ON", "network")) return -1;
  const long call = ++calls;
  if (call == kStep) {
    constexpr std::string_view kSign = "fault injected\n";
    syscall(SYS_write, 2, kSign.data(), kSign.size());
    if (is_set("FAULT", "kill")) std::raise(SIGKILL);
    if (is_set("FAULT", "stop")) std::raise(SIGSTOP);
  }
  return call - kStep;
}

bool must_fail(bool needs_space) {
  if (count_call(/*on_network=*/false) < 0 || !needs_space) return false;
  errno = ENOSPC;
  return true;
}

template <class Result, class... Arguments>
Result forward(const char* name, bool needs_space, Arguments... arguments) {
  if (must_fail(needs_space)) return -1;
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// Other names in C++, so that they do not clash with the C library's declarations.
#define INTERPOSE(Result, name, needs_space, parameters, ...) \
  Result fault_##name parameters __asm__(#name);              \
  Result fault_##name parameters { return forward<Result>(#name, needs_space, __VA_ARGS__); }

ssize_t fault_send(int socket, const void* bytes, size_t size, int flags) __asm__("send");
ssize_t fault_send(int socket, const void* bytes, size_t size, int flags) {
  const bool drops = count_call(/*on_network=*/true) == 0 && is_set("FAULT", "drop");
  const ssize_t sent = sendto(socket, bytes, size, flags, nullptr, 0);
  if (drops) shutdown(socket, SHUT_RDWR);
  return sent;
}

INTERPOSE(ssize_t, write, file > 2, (int file, const void* bytes, size_t size), file, bytes, size)
INTERPOSE(ssize_t, pwrite, true, (int file, const void* bytes, size_t size, off_t at), file, bytes, size, at)
INTERPOSE(ssize_t, pwrite64, true, (int file, const void* bytes, size_t size, off_t at), file, bytes, size, at)
INTERPOSE(int, fsync, true, (int file), file)
INTERPOSE(int, fdatasync, true, (int file), file)
INTERPOSE(int, syncfs, true, (int file), file)
INTERPOSE(int, mkdir, true, (const char* path, mode_t mode), path, mode)
INTERPOSE(int, link, true, (const char* from, const char* to), from, to)
INTERPOSE(int, rename, true, (const char* from, const char* to), from, to)
INTERPOSE(int, renameat2, true, (int a, const char* from, int b, const char* to, unsigned flags), a, from, b, to, flags)
INTERPOSE(int, unlink, false, (const char* path), path)
INTERPOSE(int, unlinkat, false, (int folder, const char* path, int flags), folder, path, flags)
INTERPOSE(int, remove, false, (const char* path), path)
INTERPOSE(int, rmdir, false, (const char* path), path)
