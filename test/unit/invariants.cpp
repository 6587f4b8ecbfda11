#include "invariants.h"

#include <functional>
#include <string>

#include "table_zone.h"
#include "timetable/catch_up.h"
#include "timetable/rule/anchor.h"
#include "timetable/rule/cost.h"
#include "timetable/rule/parse.h"
#include "timetable/search/occurrence_days.h"
#include "timetable/search/replan.h"
#include "timetable/words/describe.h"
#include "timetable/words/explain.h"
#include "timetable/words/phrase.h"
#include "timetable/words/rewrite.h"
#include "timetable/words/two_readings.h"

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
    if (const auto phrase = rule_of_phrase(text)) {
        Rule rule;
        RuleRefusal refusal;
        if (!parse_rule(phrase->rule.view(), rule, refusal)) {
            return "a hinted rule is accepted";
        }
    }
    // Text near the limit may outgrow it when rewritten.
    const std::string opted_in = "extended " + std::string(text);
    const Parsed extended = parse(opted_in);
    if (extended.ok() && !extended.cron.period && text.size() < kMaxCronBytes / 4 &&
        !(rewritten && (rewritten->renumbered ||
                        same_sets(parse(rewritten->cron.view()).cron, extended.cron)))) {
        return "text that lacks only \"extended\" has a hint that means the same";
    }
    return nullptr;
}

const char* broken_by_readings(std::string_view text) {
    const auto readings = two_readings(text);
    // Text near the limit may outgrow the hint.
    if (!readings || text.size() > kMaxCronBytes / 4) {
        return nullptr;
    }
    if (!is_whole_sentence(readings->detail) || !is_whole_sentence(readings->hint)) {
        return "two readings have a detail and a hint";
    }
    constexpr std::string_view kLead = "write \"";
    const std::string_view hint = readings->hint.view();
    for (size_t at = hint.find(kLead); at != std::string_view::npos; at = hint.find(kLead, at)) {
        at += kLead.size();
        const std::string_view offered = hint.substr(at, hint.find('"', at) - at);
        Rule rule;
        RuleRefusal refusal;
        if (!parse(offered).ok() && !parse_rule(offered, rule, refusal)) {
            return "the text for a reading is accepted";
        }
    }
    return nullptr;
}

const char* broken_by_day(const Timetable& timetable, Instant occurrence) {
    const int64_t day = day_named(timetable, occurrence);
    if (occurrence < earliest_of_day(timetable, day) ||
        occurrence > latest_of_day(timetable, day)) {
        return "an occurrence lies within the reach of its day";
    }
    return previous_without_start(timetable, occurrence) < occurrence
               ? nullptr
               : "a period starts before it ends";
}

const char* broken_by_search(const Timetable& timetable, Instant after) {
    const auto next = next_after(timetable, after);
    if (!next) {
        return count_occurrences(timetable, after, after + 800 * kSecondsPerDay) == 0
                   ? nullptr
                   : "what never fires counts nothing";
    }
    if (*next <= after || previous_before(timetable, *next + 1) != next ||
        previous_before(timetable, *next) > after) {
        return "previous inverts next";
    }
    if (const char* broken = broken_by_day(timetable, *next)) {
        return broken;
    }
    const Plan due = plan(timetable, after, *next, CatchUp::coalesce, 1);
    return due.enqueued.first == *next && due.skipped.count == 1 ? nullptr
                                                                 : "a plan agrees with next";
}

const char* broken_by_change(const Timetable& before, const Timetable& after, Instant now) {
    const Progress progress = {now, previous_before(before, now + 1), next_after(before, now)};
    const auto next = next_after_change(before, after, progress);
    if (next && (*next <= now || next_after(after, *next - 1) != next)) {
        return "after a change of calendar, the next run is a coming occurrence";
    }
    return moved_into_past(before, after, progress) <= now
               ? nullptr
               : "a run that is moved into the past is due";
}

Zone eastern() {
    static const TableZone table = TableZone::eastern();
    return table.zone();
}

// For any TZID of an EXDATE.
Zone tokyo() {
    static const TableZone table(9 * kHourSeconds, {});
    return table.zone();
}

// A schedule refuses a COUNT that is slow to reach. A wrong estimate shows as the fuzzer's timeout.
bool is_quick_to_reach(const Timetable& timetable, Instant instant) {
    constexpr int64_t kMostNanoseconds = 10'000'000;
    const Rule* rule = timetable.rule;
    return !rule || !rule->count ||
           day_of(instant - rule->origin) * cost_of_counting_a_day(*rule, timetable.moves()) <=
               kMostNanoseconds;
}

// With no calendar, and with one of the policies.
const char* broken_by_searches(std::string_view text, const Timetable& plain) {
    static const int32_t closed[] = {midnight(2026, 3, 9) / kSecondsPerDay,
                                     midnight(2026, 10, 30) / kSecondsPerDay};
    static const BusinessDays calendar = {bit(0) | bit(6), {closed, 2}, {}};
    if (const char* broken = broken_by_readings(text)) {
        return broken;
    }
    const size_t hash = std::hash<std::string_view>()(text);
    Timetable worked = plain;
    worked.calendar = &calendar;
    worked.when_closed = static_cast<WhenClosed>(hash % 3);
    const auto scatter = static_cast<Instant>(hash / 3 % (2 * kSecondsPerDay));
    for (const Timetable& timetable : {plain, worked}) {
        for (const Instant start : {kFirstInstant, midnight(2026, 3, 7), midnight(2026, 10, 31),
                                    midnight(9999, 12, 30)}) {
            if (!is_quick_to_reach(timetable, start)) {
                continue;
            }
            if (const char* broken = broken_by_search(timetable, start + scatter)) {
                return broken;
            }
        }
    }
    const Instant now = midnight(2026, 10, 29) + scatter;
    return is_quick_to_reach(worked, now) ? broken_by_change(plain, worked, now) : nullptr;
}

const char* broken_by_rule(std::string_view text) {
    Rule rule;
    RuleRefusal refusal;
    if (!parse_rule(text, rule, refusal)) {
        return is_whole_sentence(refusal.detail) && !refusal.hint.empty()
                   ? nullptr
                   : "a refused rule has a detail and a hint";
    }
    const Text stored = canonical(rule);
    Rule again;
    if (!is_rule(stored.view()) || !parse_rule(stored.view(), again, refusal) ||
        canonical(again).view() != stored.view()) {
        return "the canonical form of a rule is stable";
    }
    if (describe(rule).empty() || describe(rule).view() != describe(again).view()) {
        return "the canonical form of a rule has the same description";
    }
    anchor(rule, eastern(), tokyo());

    return broken_by_searches(text, {Cron{}, eastern(), &rule});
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
        return is_rule(text) ? broken_by_rule(text) : broken_by_refusal(text, parsed);
    }
    const Text stored = canonical(text);
    const Parsed again = parse(stored.view());
    if (!again.ok() || !same_sets(again.cron, parsed.cron) ||
        canonical(stored.view()).view() != stored.view()) {
        return "the canonical form is stable and means the same";
    }
    const Text plain = with_one_reading(text);
    if (!same_sets(parse(plain.view()).cron, parsed.cron) || two_readings(plain.view())) {
        return "text can be given one reading, and means the same";
    }
    if (describe(parsed.cron).empty()) {
        return "accepted text has a description";
    }
    return broken_by_searches(text, {parsed.cron, eastern()});
}

}  // namespace recur::timetable
