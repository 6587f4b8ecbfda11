#include "invariants.h"

#include <functional>
#include <string>

#include "table_zone.h"
#include "timetable/catch_up.h"
#include "timetable/describe.h"
#include "timetable/explain.h"
#include "timetable/rewrite.h"

namespace recur::timetable {
namespace {

bool is_whole_sentence(const Text& text) { return !text.empty() && text.view().back() == '.'; }

const char* broken_by_refusal(std::string_view text, const Parsed& parsed) {
    if (!is_whole_sentence(explain(parsed)) || !is_whole_sentence(advise(text, parsed))) {
        return "a refusal has a detail and a hint";
    }
    const auto rewritten = rewrite(text);
    if (rewritten && !parse(rewritten->cron.view()).ok()) {
        return "hinted text is accepted";
    }
    // Text near the limit may outgrow it when rewritten.
    const std::string opted_in = "extended " + std::string(text);
    const Parsed extended = parse(opted_in);
    if (extended.ok() && !extended.cron.period && text.size() < kMaxCronBytes / 4 &&
        !(rewritten && same_sets(parse(rewritten->cron.view()).cron, extended.cron))) {
        return "text that lacks only \"extended\" has a hint that means the same";
    }
    return nullptr;
}

const char* broken_by_search(const Cron& cron, Instant after) {
    static const TableZone eastern = TableZone::eastern();
    const Zone zone = eastern.zone();
    const auto next = next_after(cron, after, zone);
    if (!next) {
        return count_occurrences(cron, after, after + 800 * kSecondsPerDay, zone) == 0
                   ? nullptr
                   : "what never fires counts nothing";
    }
    if (*next <= after || previous_before(cron, *next + 1, zone) != next ||
        previous_before(cron, *next, zone) > after) {
        return "previous inverts next";
    }
    const Plan due = plan(cron, zone, after, *next, CatchUp::coalesce, 1);
    return due.enqueued.first == *next && due.skipped.count == 1 ? nullptr
                                                                 : "a plan agrees with next";
}

}  // namespace

bool same_sets(const Cron& a, const Cron& b) {
    return a.seconds == b.seconds && a.minutes == b.minutes && a.hours == b.hours &&
           a.months == b.months && a.days == b.days && a.days_before_last == b.days_before_last &&
           a.weekdays_nearest == b.weekdays_nearest && a.weekdays == b.weekdays &&
           a.last_weekdays == b.last_weekdays && a.nth_weekdays == b.nth_weekdays &&
           a.period == b.period;
}

const char* broken_invariant(std::string_view text) {
    WideSteps wide_steps = {};
    const Parsed parsed = parse(text, &wide_steps);
    if (!parsed.ok()) {
        return broken_by_refusal(text, parsed);
    }
    const Text stored = canonical(text);
    const Parsed again = parse(stored.view());
    if (!again.ok() || !same_sets(again.cron, parsed.cron) ||
        canonical(stored.view()).view() != stored.view()) {
        return "the canonical form is stable and means the same";
    }
    if (describe(parsed.cron).empty()) {
        return "accepted text has a description";
    }
    const auto scatter =
        static_cast<Instant>(std::hash<std::string_view>()(text) % (2 * kSecondsPerDay));
    for (const Instant start :
         {kFirstInstant, midnight(2026, 3, 7), midnight(2026, 10, 31), midnight(9999, 12, 30)}) {
        if (const char* rule = broken_by_search(parsed.cron, start + scatter)) {
            return rule;
        }
    }
    return nullptr;
}

}  // namespace recur::timetable
