#pragma once

#include <string_view>

#include "core/bytes.h"

namespace tablepub {

bool snappy_words(std::string_view page, size_t words_at, Bytes& out);

}  // namespace tablepub
