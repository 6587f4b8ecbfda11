#include "schedules/catch_up.h"

#include "jobs/job.h"
#include "jobs/schedule.h"
#include "pg/clock.h"
#include "pg/policy.h"

namespace recur::engine {

using store::Row;
namespace jobs = store::jobs;
namespace schedules = store::schedules;

namespace {

// next_fire_at, unless someone has set it back to an occurrence that was already dealt with.
std::optional<WallTime> first_undecided(const Row& schedule, const pg::Timetable& timetable) {
    const auto due_at = schedule.find(schedules::next_fire_at);
    const auto last_due_at = schedule.find(schedules::last_due_at);
    if (due_at && last_due_at && *due_at <= *last_due_at) {
        return pg::next_after(timetable, *last_due_at);
    }
    return due_at;
}

void warn_backfill_limit(const Row& schedule, const pg::DuePlan& plan) {
    ereport(WARNING,
            errmsg("schedule \"%s\" missed more occurrences than its max_backfill of %d",
                   pg::c_string(schedule.get(schedules::name)), plan.occurrence_count),
            errdetail("The other " INT64_FORMAT " are counted in recur.skips.", plan.skipped));
}

}  // namespace

CatchUpRule own_rule(const Row& schedule) {
    const timetable::CatchUp policy = pg::checked_catch_up(schedule.get(schedules::catch_up));
    return {policy, policy == timetable::CatchUp::backfill ? "max_backfill" : "catch_up", false};
}

std::optional<pg::Timetable> timetable_of(const Row& schedule) {
    if (schedule.find(schedules::next_fire_at) == kLongAgo ||
        !is_finite(schedule.find(schedules::last_due_at).value_or(WallTime{}))) {
        return std::nullopt;
    }
    return pg::find_timetable(schedule.get(schedules::cron), schedule.get(schedules::time_zone));
}

int catch_up(store::Store& store, Row& schedule, const pg::Timetable& timetable, WallTime now,
             const CatchUpRule& rule) {
    const auto due_at = first_undecided(schedule, timetable);
    if (!due_at || *due_at > now) {
        schedule.set(schedules::next_fire_at, due_at);
        return 0;
    }
    const pg::DuePlan plan =
        pg::plan_due(timetable, *due_at, now, rule.policy, schedule.get(schedules::max_backfill));

    WallTime last_due_at = *due_at;
    for (int i = 0; i < plan.occurrence_count; i++) {
        CHECK_FOR_INTERRUPTS();
        last_due_at = plan.occurrences[i];
        Row job = store::job_for(schedule, last_due_at);
        job.set(jobs::held, rule.hold_all || (i > 0 && store::runs_one_at_a_time(schedule)));
        store::insert_job(store, job);
    }
    if (plan.skipped > 0) {
        const auto follows =
            plan.first_skipped == *due_at ? schedule.find(schedules::last_due_at) : std::nullopt;
        store::record_skips(
            store, schedule,
            {plan.first_skipped, plan.last_skipped, plan.skipped, rule.skip_reason, follows});
        last_due_at = std::max(last_due_at, plan.last_skipped);
        if (rule.policy == timetable::CatchUp::backfill) {
            warn_backfill_limit(schedule, plan);
        }
    }
    schedule.set(schedules::last_due_at, last_due_at);
    schedule.set(schedules::next_fire_at, plan.next_fire_at);
    return plan.occurrence_count;
}

}  // namespace recur::engine
