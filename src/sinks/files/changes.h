#pragma once

#include <span>

#include "sinks/files/destination.h"
#include "sinks/files/file_writer.h"
#include "sinks/files/router.h"

namespace tablepub {

// Decides what the staged files replace, and refuses what the mode does not allow. It fills in the receipt's
// files and what goes. Those of `files` with no route are old parts, rewritten for a new schema.
Changes plan_changes(const Destination& destination, const Plan& plan, const Router& router,
                     std::span<const StagedFile> files, Receipt& receipt);

inline constexpr uint32_t kNoRoute = UINT32_MAX;

}  // namespace tablepub
