#pragma once

#include <set>
#include <span>
#include <vector>

#include "drives/local/journal.h"

namespace tablepub {

// Builds at `twin` what `folder` is to become: links to the files that stay, and the staged files of `moves`.
// Returns false, with the staged files untouched, if the file system or the number of files does not allow that.
// `built` gets the folders that must be synced.
bool build_twin(const fs::path& folder, const fs::path& twin, std::span<const Journal::Step> moves,
                const std::set<fs::path>& removals, std::vector<fs::path>& built);

}  // namespace tablepub
