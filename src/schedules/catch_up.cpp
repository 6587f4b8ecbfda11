#include "schedules/catch_up.h"

#include "gates/events.h"
#include "pg/policy.h"
#include "schedules/periods.h"
#include "schedules/skips.h"
#include "schedules/turn_gate.h"

namespace recur::schedules {

namespace {

// next_fire_at, unless someone has set it back to an occurrence that was already dealt with.
std::optional<WallTime> first_undecided(const Row& schedule, const pg::Timetable& timetable) {
    const auto due_at = schedule.find(schedule::next_fire_at);
    const auto last_due_at = schedule.find(schedule::last_due_at);
    if (due_at && last_due_at && *due_at <= *last_due_at) {
        return pg::next_after(timetable, *last_due_at);
    }
    return due_at;
}

// A calendar can put two days' runs in another order.
void note_day(Row& schedule, DateADT day) {
    schedule.set(schedule::last_day,
                 std::max(day, schedule.find(schedule::last_day).value_or(day)));
}

void warn_backfill_limit(const Row& schedule, const pg::DuePlan& plan) {
    ereport(WARNING,
            errmsg("schedule \"%s\" missed more occurrences than its max_backfill of %d",
                   pg::c_string(schedule.get(schedule::name)), plan.occurrence_count),
            errdetail("The other " INT64_FORMAT " are counted in recur.skips.", plan.skipped));
}

}  // namespace

CatchUpRule own_rule(const Row& schedule) {
    const timetable::CatchUp policy = pg::checked_catch_up(schedule.get(schedule::catch_up));
    return {policy, policy == timetable::CatchUp::backfill ? "max_backfill" : "catch_up", false};
}

int catch_up(Store& store, Row& schedule, const pg::Timetable& timetable, WallTime now,
             const CatchUpRule& rule) {
    start_periods(schedule, timetable);
    const auto due_at = first_undecided(schedule, timetable);
    if (!due_at || *due_at > now) {
        schedule.set(schedule::next_fire_at, due_at);
        return 0;
    }
    const pg::DuePlan plan =
        pg::plan_due(timetable, *due_at, now, rule.policy, schedule.get(schedule::max_backfill));

    WallTime last_due_at = *due_at;
    for (int i = 0; i < plan.occurrence_count; i++) {
        CHECK_FOR_INTERRUPTS();
        last_due_at = plan.occurrences[i];
        Row job = next_job(schedule, timetable, last_due_at);
        note_day(schedule, job.get(job::day));
        const bool waits = rule.block_all || (i > 0 && runs_one_at_a_time(schedule));
        gates::insert_job(store, job, waits ? kOverlap : jobs::kUnblocked);
    }
    if (plan.skipped > 0) {
        const auto follows =
            plan.first_skipped == *due_at ? schedule.find(schedule::last_due_at) : std::nullopt;
        record_skips(
            store, schedule,
            {plan.first_skipped, plan.last_skipped, plan.skipped, rule.skip_reason, follows});
        if (plan.last_skipped >= last_due_at) {
            last_due_at = plan.last_skipped;
            note_day(schedule, day_of_due(schedule, timetable, last_due_at));
        }
        if (rule.policy == timetable::CatchUp::backfill) {
            warn_backfill_limit(schedule, plan);
            // Each of these has a period of its own, which is left for a rerun.
            schedule.set(schedule::last_period_end, last_due_at);
        }
    }
    schedule.set(schedule::last_due_at, last_due_at);
    schedule.set(schedule::next_fire_at, plan.next_fire_at);
    return plan.occurrence_count;
}

void close_due_set(Store& store, Row& schedule, WallTime now) {
    if (const auto timetable = timetable_of(store, schedule)) {
        CatchUpRule rule = schedule.get(schedule::paused) && !backfills(schedule)
                               ? skip_all("paused")
                               : own_rule(schedule);
        rule.block_all = true;
        catch_up(store, schedule, *timetable, now, rule);
    }
}

}  // namespace recur::schedules
