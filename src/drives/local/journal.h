#pragma once

#include <string>
#include <vector>

#include "drives/local/file.h"

namespace tablepub {

// The steps of one commit. The first is the commit point: once it is done the others must follow, whoever does them.
// Every step can be repeated.
struct Journal {
  struct Step {
    enum class Kind : char {
      kMove = 'm',       // `from` takes the place of `to`.
      kCreate = 'c',     // The same, but `to` must not exist.
      kExchange = 'x',   // The folders change places.
      kRemove = 'r',     // `to` goes, with the folders up to `from` that this empties.
      kOnRecovery = 'l'  // A move that only a later job does.
    };

    Kind kind;
    fs::path from;
    fs::path to;
    uint64_t inode = 0;  // Of `from` before an exchange.
  };

  std::vector<Step> steps;

  // In the work folder. Paths are stored relative to its parent, so the drive can be mounted elsewhere.
  void save(const fs::path& work_folder) const;
  static std::optional<Journal> load(const fs::path& work_folder);
  static void remove(const fs::path& work_folder);

  bool has_begun() const;
  // Does what is left to do, durably.
  void apply(bool recovering) const;
};

}  // namespace tablepub
