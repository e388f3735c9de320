#pragma once

#include <arrow/io/interfaces.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/target.h"

namespace tablepub {

struct Entry {
  enum class Kind : uint8_t { kFile, kFolder, kStream };

  std::string path;
  Kind kind = Kind::kFile;
  int64_t size = 0;
  Instant modified;
  std::string identity;  // The same for two paths to one file.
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
  // A small file that remembers things about the target. It is written after the data.
  std::string state_path;
  std::optional<std::string> state;
  std::optional<std::string> state_if_recovered;  // Written instead when a later job finishes this commit.
};

// A lock on a claim, and room to stage files that readers do not see. Dropping it removes what was not committed.
class Workspace {
 public:
  virtual ~Workspace() = default;

  virtual std::string new_file() = 0;
  // No file stays open between calls.
  virtual void append(const std::string& file, std::string_view bytes) = 0;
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
  virtual ~Drive() = default;

  virtual std::optional<Entry> stat(const std::string& path) const = 0;
  // The files at any depth, sorted by path. `folder` is empty or ends in a slash, and starts each path.
  virtual std::vector<Entry> list(const std::string& folder) const = 0;
  virtual std::vector<std::string> glob(const std::string& pattern) const = 0;
  virtual std::shared_ptr<arrow::io::RandomAccessFile> open(const std::string& path) const = 0;
  // Waits for the lock, and finishes or undoes a dead job's commit.
  virtual std::unique_ptr<Workspace> claim(const Claim& claim, Context& context) const = 0;
};

struct Location {
  const Drive& drive;
  std::string path;
};

// An unknown scheme is wrong usage. The message leaves out the rest of the URL, which may hold a password.
Location locate(const std::string& location);

// For --dry-run: it locks nothing, keeps nothing and cannot commit.
std::unique_ptr<Workspace> make_rehearsal();
// For standard output ("-"), a pipe or a device: the one file is spooled, and copied there at the commit.
std::unique_ptr<Workspace> make_stream_workspace(const std::string& path, Context& context);

}  // namespace tablepub
