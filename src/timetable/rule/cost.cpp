#include "timetable/rule/cost.h"

#include "timetable/rule/day_times.h"

namespace recur::timetable {
namespace {

constexpr int64_t kShareOfMonth = 5;
constexpr int64_t kPerPosition = 2;
constexpr int64_t kMovedDay = 100;
constexpr int64_t kUnevenDay = 800;
constexpr int64_t kMergedMinute = 18;

int64_t minutes_with_a_period(const Rule& rule) {
    const int64_t per_period = rule.frequency == kHourly ? size_of(rule.minutes) : 1;
    return std::min<int64_t>((kSecondsPerDay / rule.step + 1) * per_period, kMinutesPerDay);
}

}  // namespace

int64_t cost_of_counting_a_day(const Rule& rule, bool moves) {
    const int64_t plain = kShareOfMonth + kPerPosition * rule.positions.size() +
                          (rule.has_uneven_times() ? kUnevenDay : 0);
    if (!moves) {
        return plain;
    }
    return plain + kMovedDay + (rule.step ? kMergedMinute * minutes_with_a_period(rule) : 0);
}

}  // namespace recur::timetable
