// For LD_PRELOAD: adds BENCH_CLOCK_SHIFT microseconds to the clock that PostgreSQL reads.
//
// With libfaketime, the background workers of PostgreSQL 15 keep the real time.
#include <sys/time.h>

#include <cstdlib>
#include <ctime>

namespace {

constexpr long long kMillion = 1'000'000;

long long shift = 0;

__attribute__((constructor)) void read_shift() {
    const char* text = std::getenv("BENCH_CLOCK_SHIFT");
    shift = text != nullptr ? std::strtoll(text, nullptr, 10) : 0;
}

}  // namespace

extern "C" int gettimeofday(timeval* tv, void* /*tz*/) noexcept {
    timespec now{};
    const int status = clock_gettime(CLOCK_REALTIME, &now);
    const long long microseconds = now.tv_sec * kMillion + now.tv_nsec / 1000 + shift;
    *tv = {microseconds / kMillion, microseconds % kMillion};
    return status;
}
