#pragma once

#include "drives/remote/lease.h"
#include "drives/remote/remote_journal.h"
#include "drives/remote/uploads.h"

namespace tablepub {

// Runs `step` for each number below `count`, on as many connections as the store likes.
void for_each(Store& store, size_t count, const std::function<void(size_t)>& step);

// A locked work folder on a server, with what an attempt at a job records there. A job that writes to several
// containers has a site in each; the first holds its journal and its commit point.
class Site {
 public:
  // Waits for the lock, and finishes or undoes what a dead job left. All paths of a commit start with `root`.
  Site(Store& store, std::string work, std::string root, const std::string& subject, const std::string& attempt,
       const std::string& only_from = "");

  const std::string& work() const { return work_; }
  Lease& lease() { return lease_; }

  // `first` is the work folder of the job's first site.
  void begin(const std::string& first);
  // Lets another job find the uploads, should this one die.
  void announce(std::span<const Staged> files);
  void save(const RemoteJournal& journal);
  // After the commit point. If it fails while all can be as it was, it takes the commit back. A job that is alive has
  // its uploads.
  void apply(const RemoteJournal& journal, const Uploads* uploads = nullptr);
  // Removes what is in the work folder, and the lock. If that is lost, it removes only this attempt's own files.
  void leave();

 private:
  void recover(const std::string& subject);
  void land(const Staged& file, bool must_be_new, const Uploads* uploads);
  void land_all(const RemoteJournal& journal, const Uploads* uploads);
  void clear(const std::string& prefix, bool with_uploads);
  void put(const std::string& path, std::string_view text);

  Store& store_;
  std::string work_;
  std::string root_;
  std::string attempt_;
  Lease lease_;
  int lists_ = 0;
};

}  // namespace tablepub
