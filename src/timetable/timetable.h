// Everything that decides when a schedule fires. Occurrences are made in these steps:
//
//     search/pattern.h         the readings of a clock that the cron or the rule matches
//     search/readings.h        those on closed days are dropped or moved
//     search/clock_changes.h   readings become instants
//     search/occurrences.h     COUNT and the bounds cut them off; this is the interface
#pragma once

#include "timetable/days/business_days.h"
#include "timetable/rule/rule.h"

namespace recur::timetable {

enum class WhenClosed { skip, next, previous };

// An occurrence with no open day this near is dropped.
constexpr int kLongestMove = 366;

// What it points to belongs to the caller.
struct Timetable {
    Cron cron;  // unused if there is a rule
    Zone zone;
    const Rule* rule = nullptr;  // anchored in `zone`
    const BusinessDays* calendar = nullptr;
    WhenClosed when_closed = WhenClosed::skip;
    Instant first = kFirstInstant;
    Instant last = kLastInstant;

    // Called now and then in a long search. It may leave by longjmp.
    void (*check_for_cancel)() = nullptr;

    // How far the occurrences of a rule with COUNT have been counted. It only saves work, and must
    // be reset if anything above but the bounds is changed.
    mutable struct Tally {
        Instant until = kFirstInstant - 1;
        int64_t count = 0;
    } tally = {};

    // BYSETPOS counts open days only, which leaves nothing to move. A fixed period has no time of
    // day to keep.
    bool can_move() const { return rule ? rule->positions.empty() : !cron.period; }
    bool moves() const { return calendar && when_closed != WhenClosed::skip && can_move(); }

    void allow_cancel() const {
        if (check_for_cancel) {
            check_for_cancel();
        }
    }
};

}  // namespace recur::timetable
