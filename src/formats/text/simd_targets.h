#pragma once

// Highway compiles for SSE2, AVX2 and AVX-512, and picks one at run time. Sets in between would only add to the build.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
