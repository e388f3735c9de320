#pragma once

#include <string>

#include "core/job.h"

namespace tablepub {

// Adds to `edits` what a file in the form of `preview --json` says. Edits already there win.
void read_schema_file(const std::string& path, SchemaEdits& edits);

}  // namespace tablepub
