#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/bytes.h"

namespace tablepub {

// Writes standard Snappy, but looks for repeats only where a column's repeats tend to start: at each word of text,
// or at one byte of each eight-byte value. Those places do not depend on earlier matches, so the loop has no branch
// to mispredict, and runs several times as fast as the library's.
//
// `first_anchor` is the place in the first value; without it the page is text. The page needs kSlack.
void anchored_snappy(std::string_view page, std::optional<size_t> first_anchor, Bytes& out);

}  // namespace tablepub
