// Random choices that are the same in each run. RECUR_SEED gives others.
#pragma once

#include <cstdlib>

namespace recur::timetable {

class Random {
public:
    Random() {
        const char* seed = std::getenv("RECUR_SEED");
        seed_ = seed ? std::atoi(seed) : 20260308;
    }

    int below(int limit) { return rand_r(&seed_) % limit; }
    bool one_in(int n) { return below(n) == 0; }

    template <typename T, size_t N>
    const T& among(const T (&choices)[N]) {
        return choices[below(N)];
    }

private:
    unsigned seed_;
};

}  // namespace recur::timetable
