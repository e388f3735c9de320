#include "drives/local/file.h"

#include <arrow/io/file.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "core/error.h"

namespace tablepub {

File::File(const fs::path& path, int flags, mode_t mode)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, mode)), name_(path) {
  if (descriptor_ < 0) fail_errno((flags & O_CREAT) != 0 ? "write" : "open", name_);
}

File File::try_open(const fs::path& path, int flags) {
  File file;
  file.name_ = path;
  file.descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  return file;
}

File File::temporary(const fs::path& folder) {
  File file;
  file.name_ = fmt::format("a temporary file in {} (see --temp-dir)", folder.string());
  std::string path = folder / ".tablepub-XXXXXX";
  file.descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
  if (!file) fail_errno("make", file.name_);
  ::unlink(path.c_str());
  return file;
}

File File::duplicate(int descriptor, std::string name) {
  File file;
  file.name_ = std::move(name);
  file.descriptor_ = ::dup(descriptor);
  if (!file) fail_errno("use", file.name_);
  return file;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (done < 0) fail_errno("write", name_);
    bytes.remove_prefix(done);
  }
}

void File::write_at(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = TEMP_FAILURE_RETRY(::pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    if (done < 0) fail_errno("write", name_);
    bytes.remove_prefix(done);
    offset += done;
  }
}

size_t File::read_at(int64_t offset, std::span<char> out) const {
  size_t filled = 0;
  while (filled < out.size()) {
    const ssize_t done =
        TEMP_FAILURE_RETRY(::pread(descriptor_, out.data() + filled, out.size() - filled, offset + filled));
    if (done < 0) fail_errno("read", name_);
    if (done == 0) break;
    filled += done;
  }
  return filled;
}

void File::start_sync(bool read_again) const {
  constexpr off_t kStillOnItsWay = 32 << 20;
  ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
  // Reusing the same pages is faster than filling the cache, and pushes no one else's data out of it.
  const off_t written = read_again ? 0 : ::lseek(descriptor_, 0, SEEK_END) - kStillOnItsWay;
  if (written > 0) ::posix_fadvise(descriptor_, 0, written, POSIX_FADV_DONTNEED);
}

void File::sync() const {
  // Some network file systems cannot sync a folder.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_errno("write", name_);
}

bool File::try_lock(int operation) const {
  if (::flock(descriptor_, operation | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail_errno("lock", name_);
  return false;
}

bool File::is_at(const fs::path& path) const {
  struct stat own{};
  const auto named = status_of(path);
  return named && ::fstat(descriptor_, &own) == 0 && own.st_ino == named->st_ino && own.st_dev == named->st_dev;
}

InputFile temporary_input(const std::string& name, int64_t size, std::shared_ptr<File> file) {
  return {name, size, [file = std::move(file), name] {
            return unwrap(arrow::io::ReadableFile::Open(fmt::format("/proc/self/fd/{}", file->descriptor())), name);
          }};
}

std::optional<struct stat> status_of(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT && errno != ENOTDIR) fail_errno("look at", path.native());
  return std::nullopt;
}

void sync_path(const fs::path& path) { File(path, O_RDONLY).sync(); }

void sync_paths(std::span<const fs::path> paths) {
  // One sync of the file system beats many of files, but it also waits for other programs' writes.
  constexpr size_t kMostSingleSyncs = 16;
  if (paths.size() <= kMostSingleSyncs) {
    for (const fs::path& path : paths) sync_path(path);
  } else if (::syncfs(File(paths[0], O_RDONLY).descriptor()) != 0) {
    fail_errno("write", paths[0].native());
  }
}

void make_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail("cannot make the folder {}: {}", path.string(), error.message());
}

void rename_path(const fs::path& from, const fs::path& to, bool must_be_new) {
  if (must_be_new) {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return;
    if (errno != EINVAL) fail_errno("put in place", to.native());
  }
  if (::rename(from.c_str(), to.c_str()) != 0) fail_errno("put in place", to.native());
}

bool try_exchange(const fs::path& a, const fs::path& b) {
  return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

void copy_access(const fs::path& model, const fs::path& path) {
  const auto status = status_of(model);
  if (!status || S_ISLNK(status->st_mode)) return;
  if (::chown(path.c_str(), status->st_uid, status->st_gid) != 0)
    std::ignore = ::chown(path.c_str(), -1, status->st_gid);
  // File systems without permissions refuse these, and have nothing to protect.
  ::chmod(path.c_str(), status->st_mode & 07777);
  for (const char* list : {"system.posix_acl_access", "system.posix_acl_default"}) {
    std::array<char, 4096> value{};
    const ssize_t size = ::getxattr(model.c_str(), list, value.data(), value.size());
    if (size > 0) ::setxattr(path.c_str(), list, value.data(), size, 0);
  }
}

}  // namespace tablepub
