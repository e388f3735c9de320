#pragma once

#include <string>

#include "core/job.h"

namespace tablepub {

// Adds to `edits` what a file in the form of `preview --json` says. Edits already there win.
void read_schema_file(const std::string& path, SchemaEdits& edits);

// Adds to the request the reading options that its --schema-file holds and it does not give itself.
Request with_saved_options(Request request);

}  // namespace tablepub
