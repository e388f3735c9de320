#pragma once

#include <mutex>
#include <set>

#include "drives/remote/store.h"

namespace tablepub {

// A file system on a server. Files are staged under hidden names and renamed. The lock is a file whose name is its
// text: renaming it fails once someone else has.
class FolderStore : public Store {
 public:
  using Store::Store;

  std::string make_room(const std::string& folder) final;
  void tidy(const std::string& folder, const std::string& top) final;
  void put(const Staged& file, std::string_view text) final;
  void remove(const std::string& path) final;
  void send(const Staged& file, Body& body) final;
  void land(const Staged& file, bool must_be_new) final;
  bool has_landed(const Staged& file) final { return !stat(file.hidden); }

  std::vector<Lock> locks(const std::string& work) final;
  std::optional<Lock> swap_lock(const std::string& work, const Lock* old, const std::string& text) final;
  void drop_lock(const std::string& work, const Lock& lock) final;

 protected:
  // The server's reason, if it refuses. Whether that is because the thing is done already is for the caller to find
  // out.
  using Refusal = std::optional<std::string>;

  // Paths here have no slash at their end.
  virtual Refusal write_file(const std::string& path, Body& body) = 0;
  virtual Refusal rename(const std::string& from, const std::string& to, bool replace) = 0;
  virtual Refusal make_folder(const std::string& path) = 0;
  virtual Refusal remove_file(const std::string& path) = 0;
  // Only if it is empty.
  virtual Refusal remove_folder(const std::string& path) = 0;

  // After a read, since these protocols have no conditional one.
  bool is_still(const Entry& file) { return stat(file.path).value_or(Entry()).identity == file.identity; }

 private:
  void replace_in_steps(const Staged& file, const std::string& why);

  std::mutex mutex_;
  std::set<std::string> known_folders_;
};

}  // namespace tablepub
