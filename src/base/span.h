// A view of a constant array, as C++20's std::span is.
#pragma once

#include <array>
#include <cstddef>

namespace recur {

template <typename T>
struct Span {
    const T* first = nullptr;
    int size = 0;

    constexpr Span() = default;

    template <size_t N>
    constexpr Span(const std::array<T, N>& array) : first(array.data()), size(N) {}

    [[nodiscard]] constexpr const T* begin() const { return first; }
    [[nodiscard]] constexpr const T* end() const { return first + size; }
};

}  // namespace recur
