// Sets of the numbers 0 to 63, as bit masks.
#pragma once

#include <array>
#include <cstdint>

namespace recur::timetable {

using Bits = uint64_t;

constexpr Bits bit(int n) { return Bits{1} << n; }
constexpr bool has(Bits set, int n) { return (set >> n) & 1; }

// Both stop short of 63, and `first` is not above `last`.
constexpr Bits below(int n) { return bit(n) - 1; }
constexpr Bits between(int first, int last) { return bit(last + 1) - bit(first); }

constexpr int size_of(Bits set) { return __builtin_popcountll(set); }

constexpr Bits without_lowest(Bits set) { return set & (set - 1); }

// The set must not be empty.
constexpr int lowest(Bits set) { return __builtin_ctzll(set); }
constexpr int highest(Bits set) { return 63 - __builtin_clzll(set); }

// kMultiples[n] is {0, n, 2n, ...}, below 60.
inline constexpr auto kMultiples = [] {
    std::array<Bits, 61> multiples = {};
    for (int step = 1; step < static_cast<int>(multiples.size()); step++) {
        for (int value = 0; value < 60; value += step) {
            multiples[step] |= bit(value);
        }
    }
    return multiples;
}();

// The direction of a search, and the step that it takes.
enum Way { kBackward = -1, kForward = 1 };

constexpr Way opposite(Way way) { return way == kForward ? kBackward : kForward; }

// The members from `n` on, `n` included, and the first of them that a search would meet.
constexpr Bits onward(Bits set, int n, Way way) {
    return way == kForward ? set & ~below(n) : set & below(n + 1);
}
constexpr int first_of(Bits set, Way way) { return way == kForward ? lowest(set) : highest(set); }

}  // namespace recur::timetable
