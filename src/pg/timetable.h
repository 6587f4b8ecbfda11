// The planner as the rest of the extension sees it: SQL text and timestamps in, errors raised.
#pragma once

#include "pg/cron_text.h"
#include "pg/postgres.h"
#include "pg/zone.h"
#include "planner/catch_up.h"

namespace recur::pg {

struct Timetable {
    planner::Cron cron;
    planner::Zone zone;
};

// Never raises: nothing if the text does not parse or the zone is unknown.
std::optional<Timetable> find_timetable(std::string_view cron, std::string_view zone);

std::optional<TimestampTz> next_after(const Timetable& timetable, TimestampTz after);
std::optional<TimestampTz> previous_before(const Timetable& timetable, TimestampTz before);

struct DuePlan {
    TimestampTz* occurrences;  // palloc'd
    int occurrence_count;
    int64 skipped;
    TimestampTz first_skipped;
    TimestampTz last_skipped;
    std::optional<TimestampTz> next_fire_at;
};

// Nothing is due when `due_at` is after `now`.
DuePlan plan_due(const Timetable& timetable, TimestampTz due_at, TimestampTz now,
                 planner::CatchUp policy, int max_backfill);

}  // namespace recur::pg
