#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/input_file.h"

namespace tablepub {

namespace fs = std::filesystem;

// An open file descriptor. Failures are errors that name the file.
class File {
 public:
  File() = default;
  File(const fs::path& path, int flags, mode_t mode = 0666);
  // Closed if it cannot be opened.
  static File try_open(const fs::path& path, int flags);
  // Without a name, so it goes with the process.
  static File temporary(const fs::path& folder);
  static File duplicate(int descriptor, std::string name);

  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(name_, other.name_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

  void write(std::string_view bytes) const;
  void write_at(int64_t offset, std::string_view bytes) const;
  // Fills `out` unless the file ends first.
  size_t read_at(int64_t offset, std::span<char> out) const;
  // Starts writing to disk without waiting, so that little is left for sync.
  void start_sync(bool read_again = false) const;
  void sync() const;
  bool try_lock(int operation) const;
  // Whether `path` still names this file.
  bool is_at(const fs::path& path) const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

// A file without a name, as an input.
InputFile temporary_input(const std::string& name, int64_t size, std::shared_ptr<File> file);

// Of the link itself, if it is one. Nothing if there is no such entry.
std::optional<struct stat> status_of(const fs::path& path);
// Makes a file's bytes, or a folder's entries, durable.
void sync_path(const fs::path& path);
// The same for many paths of one file system.
void sync_paths(std::span<const fs::path> paths);
void make_folders(const fs::path& path);
void rename_path(const fs::path& from, const fs::path& to, bool must_be_new = false);
bool try_exchange(const fs::path& a, const fs::path& b);
// Gives `path` the permissions of `model` and, as far as allowed, its owner and access lists.
void copy_access(const fs::path& model, const fs::path& path);

}  // namespace tablepub
