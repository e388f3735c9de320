#include "formats/parquet/word_snappy.h"
namespace tablepub {
bool snappy_words(std::string_view, size_t, Bytes&) { return false; }
}  // namespace tablepub
