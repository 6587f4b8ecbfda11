#include "base/stretches.h"

#include <set>
#include <string>

#include "seeded_random.h"
#include "tap.h"

namespace {

using recur::Place;
using recur::Stretches;

Place at(int64_t number) { return {0, number, 0}; }

TEST(a_stretch_is_split_where_it_is_filled) {
    Stretches stretches;
    stretches.add({at(0), at(10), 100});
    stretches.fill(at(4));
    for (int i = 0; i <= 10; i++) {
        CHECK((stretches.find(at(i)) != nullptr) == (i != 0 && i != 4 && i != 10),
              std::to_string(i));
    }
}

TEST(stretches_that_only_touch_stay_apart) {
    Stretches stretches;
    stretches.add({at(0), at(5), 10});
    stretches.add({at(5), at(9), 10});
    CHECK(stretches.find(at(5)) == nullptr, "their common end");
    stretches.add({at(4), at(6), 10});
    CHECK(stretches.find(at(5)) != nullptr && stretches.find(at(5)) == stretches.find(at(8)),
          "joined");
}

TEST(no_stretch_ever_holds_a_filled_place) {
    recur::timetable::Random random;
    Stretches stretches;
    std::set<int64_t> filled{0, 200};
    int found = 0;
    for (int turn = 0; turn < 20'000; turn++) {
        const int64_t number = 1 + random.below(199);
        if (random.one_in(3)) {
            filled.insert(number);
            stretches.fill(at(number));
        } else {
            filled.erase(number);
            const auto above = filled.upper_bound(number);
            stretches.add({at(*std::prev(above)), at(*above), 1 + random.below(50)});
        }
        for (const int64_t each : filled) {
            CHECK(stretches.find(at(each)) == nullptr, std::to_string(turn));
        }
        found += static_cast<int>(stretches.find(at(number)) != nullptr);
    }
    CHECK(found > 1000, "stretches are kept");
}

}  // namespace
