#include "timetable/rule/rule.h"

namespace recur::timetable {

void Rule::sort_exclusions() {
    const auto key = [](Moment m) {
        return m.seconds * int64_t{Moment::kFormCount} + static_cast<int>(m.form);
    };
    Moment* const first = exclusions.data();
    std::sort(first, first + exclusion_count, [=](Moment a, Moment b) { return key(a) < key(b); });
    const Moment* end = std::unique(first, first + exclusion_count,
                                    [=](Moment a, Moment b) { return key(a) == key(b); });
    exclusion_count = static_cast<int>(end - first);
}

std::string_view part_needing_start(const Rule& written) {
    if (written.count) {
        return "COUNT";
    }
    // "Every 15 minutes" from midnight is the same whichever midnight it is.
    const bool divides_the_day = written.frequency < kDaily &&
                                 kSecondsPerDay % (int64_t{written.interval} * written.unit()) == 0;
    if (written.interval > 1 && !divides_the_day) {
        return "INTERVAL";
    }
    return written.frequency > kDaily && !written.names_days() ? "FREQ" : "";
}

}  // namespace recur::timetable
