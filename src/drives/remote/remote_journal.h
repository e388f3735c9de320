#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drives/remote/store.h"

namespace tablepub {

// The steps of one commit on a server. Each can be repeated.
struct RemoteJournal {
  // Paths are stored from `root` on, since another job may call the server by another name.
  std::string to_text(const std::string& root) const;
  static RemoteJournal parse(const std::string& text, const std::string& root, const std::string& file);

  std::vector<Staged> puts;
  std::vector<std::string> removals;
  bool must_be_new = false;
  bool replaces_none = false;
  std::vector<Staged> states;  // Where the state goes.
  std::optional<std::string> state;
  std::optional<std::string> state_if_recovered;
};

}  // namespace tablepub
