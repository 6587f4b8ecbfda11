// The planner as the rest of the extension sees it: SQL text and timestamps in, errors raised.
#pragma once

#include "pg/clock.h"
#include "pg/cron_text.h"
#include "pg/postgres.h"
#include "pg/zone.h"
#include "timetable/catch_up.h"

namespace recur::pg {

// Its rule and its calendar are palloc'd in the memory context in which it was made.
using Timetable = timetable::Timetable;

// Never raises: nothing if checked_timetable() would.
std::optional<Timetable> find_timetable(std::string_view cron, std::string_view zone);

// Raises 22023 for bad text, an unknown zone, a TZID that conflicts with it, or a rule that needs a
// DTSTART and has none.
Timetable checked_timetable(std::string_view cron, std::optional<std::string_view> zone);

// The zone of a timetable: the rule's TZID if `zone` is UTC. Raises if the two conflict.
std::string_view agreed_zone(const timetable::Rule* rule, std::string_view zone);

// Whole seconds, rounded down or up.
timetable::Instant instant_of(WallTime time);
timetable::Instant instant_from(WallTime time);
std::optional<WallTime> time_of(std::optional<timetable::Instant> instant);

std::optional<WallTime> next_after(const Timetable& timetable, WallTime after);
std::optional<WallTime> previous_before(const Timetable& timetable, WallTime before);

struct DuePlan {
    WallTime* occurrences;  // palloc'd
    int occurrence_count;
    int64 skipped;
    WallTime first_skipped;
    WallTime last_skipped;
    std::optional<WallTime> next_fire_at;
};

// Nothing is due when `due_at` is after `now`.
DuePlan plan_due(const Timetable& timetable, WallTime due_at, WallTime now,
                 timetable::CatchUp policy, int max_backfill);

}  // namespace recur::pg
