// Gives libFuzzer's bytes to the parsers of cron and of rules, and then to the hints, the
// description and the search.
//
//     make -C test/unit fuzz FUZZ_SECONDS=600
//
// Add what it finds to test/unit/text_test.cpp.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "../unit/invariants.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (const char* rule =
            recur::timetable::broken_invariant({reinterpret_cast<const char*>(data), size})) {
        std::fprintf(stderr, "broken: %s\n", rule);
        std::abort();
    }
    return 0;
}
