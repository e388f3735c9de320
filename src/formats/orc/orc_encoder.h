#pragma once

#include "formats/format.h"

namespace tablepub {

std::unique_ptr<Encoder> make_orc_encoder(const Columns& columns, const WriteOptions& options,
                                          const FormatChoice& choice);

}  // namespace tablepub
