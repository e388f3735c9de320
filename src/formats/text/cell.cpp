#include "formats/text/cell.h"

#include <algorithm>

#include "core/text.h"

namespace tablepub {

bool is_usual_null_word(std::string_view text) {
  return text.size() <= 4 &&
         (text == "NA" || text == "\\N" || equals_ignoring_case(text, "n/a") || equals_ignoring_case(text, "null"));
}

bool is_given_null_word(const Cell& cell, const ReadOptions& options) {
  return options.null_words && cell.quoting != Quoting::kLiteral &&
         (std::ranges::contains(*options.null_words, cell.text()) ||
          std::ranges::contains(*options.null_words, trimmed(cell.text())));
}

std::optional<bool> read_boolean(std::string_view text) {
  if (equals_ignoring_case(text, "true")) return true;
  if (equals_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

}  // namespace tablepub
