// A few stretches of an ordered range, each known to be empty.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace recur {

// Compared element by element.
using Place = std::array<int64_t, 3>;

struct Stretch {
    Place after{};  // neither end belongs to it
    Place before{};
    int64_t worth = 0;  // how much a search saves by passing over it; 0 if there is none

    [[nodiscard]] bool holds(const Place& place) const {
        return worth > 0 && after < place && place < before;
    }
    [[nodiscard]] bool overlaps(const Stretch& other) const {
        return worth > 0 && after < other.before && other.after < before;
    }
};

// Forgetting a stretch is always safe, and the one that is worth least goes first.
class Stretches {
public:
    [[nodiscard]] const Stretch* find(const Place& place) const {
        const auto* found = std::find_if(all_.begin(), all_.end(),
                                         [&](const Stretch& each) { return each.holds(place); });
        return found != all_.end() ? found : nullptr;
    }

    void add(Stretch stretch) {
        for (Stretch& each : all_) {
            if (each.overlaps(stretch)) {
                stretch = {std::min(each.after, stretch.after),
                           std::max(each.before, stretch.before),
                           std::max(each.worth, stretch.worth)};
                each = {};
            }
        }
        Stretch& least = *std::min_element(
            all_.begin(), all_.end(),
            [](const Stretch& left, const Stretch& right) { return left.worth < right.worth; });
        least = least.worth < stretch.worth ? stretch : least;
    }

    // Something has been put there.
    void fill(const Place& place) {
        if (const Stretch* found = find(place)) {
            Stretch& lower = all_[found - all_.data()];
            // Most things come at the upper end.
            const Stretch upper{place, lower.before, lower.worth / 4};
            lower = {lower.after, place, lower.worth - upper.worth};
            add(upper);
        }
    }

    [[nodiscard]] const Stretch* begin() const { return all_.data(); }
    [[nodiscard]] const Stretch* end() const { return all_.data() + all_.size(); }

private:
    std::array<Stretch, 6> all_{};
};

}  // namespace recur
