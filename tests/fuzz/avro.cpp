#include "harness.h"

void tablepub::fuzz(std::string_view input) { read_as("avro", input); }
