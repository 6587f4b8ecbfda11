// The planner as the rest of the extension sees it: SQL text and timestamps in, errors raised.
#pragma once

#include "pg/clock.h"
#include "pg/cron_text.h"
#include "pg/postgres.h"
#include "pg/zone.h"
#include "timetable/catch_up.h"

namespace recur::pg {

struct Timetable {
    timetable::Cron cron;
    timetable::Zone zone;
};

// Never raises: nothing if the text does not parse or the zone is unknown.
std::optional<Timetable> find_timetable(std::string_view cron, std::string_view zone);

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
