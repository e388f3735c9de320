#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drives/drive.h"
#include "drives/remote/link.h"

namespace tablepub {

// The bytes of a file on its way out.
class Body {
 public:
  virtual ~Body() = default;
  // Waits for some, and gives none only at the end. A failed upload reads from the start again.
  virtual size_t read(int64_t offset, std::span<char> out) = 0;
};

class TextBody : public Body {
 public:
  explicit TextBody(std::string_view text) : text_(text) {}
  size_t read(int64_t offset, std::span<char> out) override { return text_.copy(out.data(), out.size(), offset); }

 private:
  std::string_view text_;
};

// A file that is uploaded, but that readers do not see yet.
struct Staged {
  std::string path;
  std::string hidden;  // A path of its own in the work folder. Its last part tells this upload from any other.
  int64_t size = 0;
  std::string upload;              // What the server calls it.
  std::vector<std::string> parts;  // And each part of it.

  std::string tag() const { return hidden.substr(hidden.rfind('/') + 1); }
};

// A staged file has certainly not landed, and the server no longer has its bytes. MinIO may drop them when the request
// that completes an upload is cut off.
struct UploadLost : TransientError {
  explicit UploadLost(const std::string& path)
      : TransientError(fmt::format("the server has lost the upload of {}.", path)) {}
};

struct Lock {
  std::string text;  // Letters, digits, dots and hyphens; never the same twice.
  std::string version;
};

// What one kind of server can do. Paths are whole URLs without options, and a folder's ends in a slash. Any thread may
// call it, and each call tries again by itself where that may help.
class Store {
 public:
  struct Traits {
    int connections = 8;
    int64_t read_bytes = 2 << 20;  // In one request.
    bool has_containers = false;
    bool takes_parts = false;  // In any order, and under the file's own path. Else a file is one stream.
    std::string reserved;      // Characters that a name cannot have.
  };

  Store(std::unique_ptr<Link> own_link, Traits own_traits) : link(std::move(own_link)), traits(std::move(own_traits)) {
    if (link->connections > 0) traits.connections = link->connections;
  }
  virtual ~Store() = default;

  // Where folders are only prefixes, one is found only by a path that ends in a slash.
  virtual std::optional<Entry> stat(const std::string& path) = 0;
  // What is right in a folder; a folder's entry has no slash at its end. Names that do not begin with `start` may be
  // left out.
  virtual std::vector<Entry> children(const std::string& folder, const std::string& start) = 0;
  // The files at any depth, if that is one request for many.
  virtual std::optional<std::vector<Entry>> descendants(const std::string& /*folder*/) { return std::nullopt; }
  // Fewer bytes if the file is no longer the one of `file`.
  virtual std::string read(const Entry& file, int64_t offset, int64_t size) = 0;

  // Makes what must exist before a file can be in the folder. Returns the topmost folder that is new, or nothing.
  virtual std::string make_room(const std::string& folder) = 0;
  // Removes the folder, and those above it up to `top`, as far as they are empty.
  virtual void tidy(const std::string& /*folder*/, const std::string& /*top*/) {}
  // A small file. With another `hidden` path than its own, readers see all of it or none.
  virtual void put(const Staged& file, std::string_view text) = 0;
  // It need not exist.
  virtual void remove(const std::string& path) = 0;

  virtual void start_parts(Staged& /*file*/) {}
  // Parts count from 0. Returns the part's name.
  virtual std::string send_part(const Staged& /*file*/, size_t /*number*/, std::string_view /*bytes*/) { return {}; }
  virtual void send(const Staged& /*file*/, Body& /*body*/) {}
  // For one that was sent in parts. With `all`, any upload to its path goes, since its name may be unknown.
  virtual void abort(const Staged& /*file*/, bool /*all*/) {}
  // Before the commit, for a file that will replace another.
  virtual void inherit(const Staged& /*file*/, const Entry& /*old*/) {}
  // Puts it in its place. It may fail if that is done already.
  virtual void land(const Staged& file, bool must_be_new) = 0;
  virtual bool has_landed(const Staged& file) = 0;
  virtual bool replaces_in_one_step(const std::string& /*work*/) { return true; }

  // A work folder has one lock at most, but those who failed to take it may have left theirs.
  virtual std::vector<Lock> locks(const std::string& work) = 0;
  // Takes the place of `old`, or without that is the first. Nothing if someone else came in between.
  virtual std::optional<Lock> swap_lock(const std::string& work, const Lock* old, const std::string& text) = 0;
  virtual void drop_lock(const std::string& work, const Lock& lock) = 0;

  const std::unique_ptr<Link> link;
  Traits traits;
};

// Of a file or folder, ending in a slash. Empty above the server or container.
std::string parent_of(std::string_view path);
// The scheme and the server or container, ending in a slash.
std::string top_of(std::string_view path);
// All that follows that.
inline std::string below_top(const std::string& path) {
  return path.substr(std::min(path.size(), top_of(path).size()));
}

// A small file's content, if it exists.
std::optional<std::string> read_small(Store& store, const std::string& path);

inline constexpr const char* kAppeared = "someone else has put a file there meanwhile";

}  // namespace tablepub
