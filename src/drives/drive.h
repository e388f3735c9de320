#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/input_file.h"
#include "core/target.h"

namespace tablepub {

struct Entry {
  enum class Kind : uint8_t { kFile, kFolder, kStream };

  std::string path;
  Kind kind = Kind::kFile;
  int64_t size = 0;
  Instant modified;
  std::string identity;  // On disk, the same for two paths to one file. On a server, it changes when the file does.
  std::optional<uint32_t> permissions;
  bool is_link = false;
};

// The part of a drive that a job changes.
struct Claim {
  enum class Scope : uint8_t {
    kFile,
    kFolder,      // All of it: the job may exchange it whole.
    kUnderFolder  // Some paths under it.
  };

  std::string path;
  Scope scope = Scope::kFile;
  std::set<std::string> containers;  // If the path is only a scheme: those under it, each ending in a slash.
};

// Everything that one commit does.
struct Changes {
  struct Put {
    std::string staged;
    std::string path;
  };

  std::vector<Put> puts;
  std::vector<std::string> removals;
  std::vector<std::string> folders;  // Ending in a slash. Each should change in one step, if the drive can do that.
  bool must_be_new = false;
  bool replaces_none = false;  // No put takes an old file's place.
  // A small file that remembers things about the target. It is written after the data.
  std::vector<std::string> state_paths;  // One in each container.
  std::optional<std::string> state;
  std::optional<std::string> state_if_recovered;  // Written instead when a later job finishes this commit.
};

// A lock on a claim, and room to stage files that readers do not see. Dropping it removes what was not committed.
class Workspace {
 public:
  virtual ~Workspace() = default;

  // `path` is where it is meant to go.
  virtual std::string new_file(const std::string& path) = 0;
  // No file stays open between calls.
  virtual void append(const std::string& file, std::string_view bytes) = 0;
  virtual void close(const std::string& /*file*/) {}
  virtual void discard_files() = 0;
  // Makes the staged files durable, and checks all that can be checked before the commit.
  virtual Guarantee prepare(const Changes& changes) = 0;
  // An error of kind kPartial means that the journal stays for the next job to finish; any other, that nothing changed.
  virtual void commit() = 0;
  // Drops the journal. Until then the next job would take this one for dead, and record that it landed.
  virtual void forget_commit() {}
};

// Bytes at a place.
class Drive {
 public:
  struct Traits {
    bool has_containers = false;
    bool exchanges_folders = false;
    bool is_read_only = false;
    std::string reserved;  // Characters that a name cannot have, beside the slash.
  };

  virtual ~Drive() = default;

  virtual Traits traits() const = 0;
  virtual std::optional<Entry> stat(const std::string& path) const = 0;
  // The same for many paths at which only a file would matter.
  virtual std::vector<std::optional<Entry>> stat_files(std::span<const std::string> paths) const {
    std::vector<std::optional<Entry>> entries;
    for (const std::string& path : paths) entries.push_back(stat(path));
    return entries;
  }
  // The files at any depth, sorted by path. `folder` is empty or ends in a slash, and starts each path.
  virtual std::vector<Entry> list(const std::string& folder) const = 0;
  virtual std::vector<Entry> glob(const std::string& pattern) const = 0;
  // It may outlive the drive.
  virtual InputFile input(const Entry& file) const = 0;
  virtual void remove(const std::string& path) const = 0;
  // Runs `step` for each number below `count`, side by side where that hides the wait for a server.
  virtual void for_each(size_t count, const std::function<void(size_t)>& step) const {
    for (size_t i = 0; i < count; ++i) step(i);
  }
  // Waits for the lock, and finishes or undoes a dead job's commit.
  virtual std::unique_ptr<Workspace> claim(const Claim& claim, Context& context) const = 0;
};

struct Location {
  std::shared_ptr<const Drive> drive;
  std::string path;
};

bool is_local(const std::string& location);
// A local path, or the URL without its secrets and options. An unknown scheme is wrong usage.
std::string path_of(const std::string& location);
Location locate(const std::string& location, Context& context);

// For --dry-run: it locks nothing, keeps nothing and cannot commit. `on_file` hears of each file's path.
std::unique_ptr<Workspace> make_rehearsal(
    const Drive& drive, std::function<void(const std::string&)> on_file = [](const std::string&) {});
// For standard output ("-"), a pipe or a device: the one file is spooled, and copied there at the commit.
std::unique_ptr<Workspace> make_stream_workspace(const std::string& path, Context& context);

}  // namespace tablepub
