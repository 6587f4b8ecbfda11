// Sets of the numbers 0 to 63, as bit masks.
#pragma once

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

}  // namespace recur::timetable
