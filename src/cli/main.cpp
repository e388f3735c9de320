#include <malloc.h>

#include <cstdlib>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  // Each batch frees what the next allocates, so memory that goes back to the system only has to be faulted in again.
  mallopt(M_MMAP_THRESHOLD, 8 << 20);   // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_MXFAST, 0);                 // NOLINT(concurrency-mt-unsafe)
  // ORC's library needs time zones even for UTC, and a slim system has none of its own.
  setenv("TZDIR", TABLEPUB_ZONEINFO, /*replace=*/0);
  return tablepub::run_command_line({argv + 1, argv + argc});
}
