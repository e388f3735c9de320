#pragma once

#include "formats/format.h"

namespace tablepub {

std::unique_ptr<FileReader> open_orc(InputFile file, const ReadOptions& options, Context& context,
                                     const FormatChoice& choice);

}  // namespace tablepub
