#pragma once

#include "drives/remote/http.h"
#include "drives/remote/store.h"

namespace tablepub {

// A store of objects in containers. Its lock is one object, changed by conditional writes.
class ObjectStore : public Store {
 public:
  ObjectStore(std::unique_ptr<Link> own_link, bool takes_parts)
      : Store(std::move(own_link), {.connections = 32, .has_containers = true, .takes_parts = takes_parts}) {}

  std::optional<Entry> stat(const std::string& path) final;
  std::vector<Entry> children(const std::string& folder, const std::string& start) final;
  std::optional<std::vector<Entry>> descendants(const std::string& folder) final;
  // Containers are made only when a lock finds its own missing, so that no other job needs the right to look.
  std::string make_room(const std::string& /*folder*/) final { return ""; }
  void put(const Staged& file, std::string_view text) final;

  void remove(const std::string& path) final { remove_version(path, ""); }

  std::vector<Lock> locks(const std::string& work) final;
  std::optional<Lock> swap_lock(const std::string& work, const Lock* old, const std::string& text) final;
  void drop_lock(const std::string& work, const Lock& lock) final;

 protected:
  struct Page {
    std::vector<Entry> entries;
    std::string next;  // Empty on the last.
  };
  struct Written {
    enum class Outcome : uint8_t { kDone, kOtherVersion, kNoContainer };
    Outcome outcome;
    std::string version;
  };

  // An entry's identity is its version.
  virtual std::optional<Entry> stat_object(const std::string& path) = 0;
  // Nothing if the container is missing. Unless it is `deep`, it has folders, which end in a slash.
  virtual std::optional<Page> list_page(const std::string& prefix, bool deep, int most, const std::string& token) = 0;
  // With a version, only in the place of that one; with an empty one, only if there is no such object.
  virtual Written write(const std::string& path, std::string_view text, const std::optional<std::string>& version) = 0;
  // Leaves any other version, if the server can tell.
  virtual void remove_version(const std::string& path, const std::string& version) = 0;
  virtual void make_container(const std::string& path) = 0;

  // Checks the name, which may come from a row and goes into a host name.
  std::string container_of(const std::string& path) const;
  // The file that the answer to a HEAD describes, or nothing if it is missing.
  std::optional<Entry> entry_from_head(const std::string& path, const HttpResponse& answer, std::string_view service);

  bool has_accounts = false;

 private:
  std::vector<Entry> list(const std::string& prefix, bool deep);
};

}  // namespace tablepub
