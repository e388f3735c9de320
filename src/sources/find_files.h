#pragma once

#include <vector>

#include "core/context.h"
#include "core/input_file.h"

namespace tablepub {

struct FoundFile {
  InputFile file;
  std::string path;  // Of the file, or the archive that holds it. Empty if it came from a pipe.
};

// The files that the job's paths, globs and folders stand for, each once. Pipes are copied to a temporary file.
std::vector<FoundFile> find_files(Context& context);

}  // namespace tablepub
