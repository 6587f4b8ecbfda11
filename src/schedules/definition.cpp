#include "schedules/definition.h"

#include "jobs/history.h"
#include "jobs/job.h"
#include "jobs/schedule.h"
#include "jobs/turns.h"
#include "pg/clock.h"
#include "pg/role.h"
#include "schedules/catch_up.h"

namespace recur::engine {

using store::Row;
using store::Store;
using store::Wait;
namespace jobs = store::jobs;
namespace schedules = store::schedules;

namespace {

constexpr std::array kTimingColumns{schedules::cron.position, schedules::time_zone.position,
                                    schedules::starts_at.position};
constexpr std::array kOtherColumns{
    schedules::command.position, schedules::handler.position,      schedules::queue.position,
    schedules::payload.position, schedules::catch_up.position,     schedules::max_backfill.position,
    schedules::overlap.position, schedules::max_attempts.position, schedules::retry_delay.position,
    schedules::timeout.position, schedules::expires_after.position};

template <typename Columns>
bool same_in(Store& store, const Row& left, const Row& right, const Columns& columns) {
    return std::all_of(columns.begin(), columns.end(),
                       [&](int position) { return store.same_value(left, right, position); });
}

template <typename Columns>
void copy_columns(Row& to, const Row& from, const Columns& columns) {
    for (const int position : columns) {
        const store::Column<Datum> column{position};
        to.copy(column, from, column);
    }
}

void aim_after(Row& schedule, WallTime after) {
    const auto timetable =
        pg::find_timetable(schedule.get(schedules::cron), schedule.get(schedules::time_zone));
    schedule.set(schedules::next_fire_at,
                 timetable ? pg::next_after(*timetable, after) : std::nullopt);
}

std::optional<WallTime> just_before_start(const Row& schedule) {
    const auto starts_at = schedule.find(schedules::starts_at);
    return starts_at ? std::optional(add(*starts_at, -1us)) : std::nullopt;
}

bool backfills(const Row& schedule) {
    return own_rule(schedule).policy == timetable::CatchUp::backfill;
}

void skip_what_is_due(Store& store, Row& schedule, std::string_view reason) {
    if (const auto timetable = timetable_of(schedule)) {
        catch_up(store, schedule, *timetable, pg::now(), skip_all(reason));
    }
}

// The old definition's due set, before its timing is replaced by `wanted`'s.
void close_old_timing(Store& store, Row& schedule, const Row& wanted, WallTime now) {
    if (!timetable_of(schedule)) {
        // The old zone has vanished, and the new one is the best stand-in.
        schedule.copy(schedules::time_zone, wanted, schedules::time_zone);
    }
    if (const auto timetable = timetable_of(schedule)) {
        CatchUpRule rule = schedule.get(schedules::paused) && !backfills(schedule)
                               ? skip_all("paused")
                               : own_rule(schedule);
        rule.hold_all = true;
        catch_up(store, schedule, *timetable, now, rule);
    }
}

void save_and_settle(Store& store, Row& schedule) {
    schedule.set(schedules::waiting, false);
    store::save_schedule(store, schedule);
    store::settle(store, schedule, Wait::yes);
}

}  // namespace

bool create(Store& store, Row& wanted, Oid owner) {
    wanted.set(schedules::owner, pg::role_datum(owner));
    wanted.set(schedules::paused, false);
    wanted.set(schedules::waiting, false);
    aim_after(wanted, just_before_start(wanted).value_or(pg::transaction_start()));
    return store::insert_schedule(store, wanted);
}

bool is_defined_as(Store& store, const Row& schedule, const Row& wanted) {
    return same_in(store, schedule, wanted, kTimingColumns) &&
           same_in(store, schedule, wanted, kOtherColumns);
}

void redefine(Store& store, Row& schedule, const Row& wanted) {
    if (!same_in(store, schedule, wanted, kTimingColumns)) {
        const WallTime now = pg::now();
        close_old_timing(store, schedule, wanted, now);
        copy_columns(schedule, wanted, kTimingColumns);
        aim_after(schedule, std::max({now, schedule.find(schedules::last_due_at).value_or(now),
                                      just_before_start(schedule).value_or(now)}));
    }
    copy_columns(schedule, wanted, kOtherColumns);
    schedule.set(schedules::problem, std::nullopt);
    store::for_each_pending_job(store, schedule, [&](Row& job) {
        store::adopt_definition(job, schedule);
        store::save_job(store, job);
    });
    save_and_settle(store, schedule);
}

bool pause(Store& store, Row& schedule) {
    if (schedule.get(schedules::paused)) {
        return false;
    }
    schedule.set(schedules::paused, true);
    save_and_settle(store, schedule);
    return true;
}

bool resume(Store& store, Row& schedule) {
    if (!schedule.get(schedules::paused)) {
        return false;
    }
    if (!backfills(schedule)) {
        skip_what_is_due(store, schedule, "paused");
    }
    schedule.set(schedules::paused, false);
    save_and_settle(store, schedule);
    return true;
}

void unschedule(Store& store, Row& schedule) {
    skip_what_is_due(store, schedule, "unscheduled");
    store::for_each_pending_job(store, schedule, [&](Row& job) {
        store::end_job_quietly(store, job, store::state::cancelled);
    });
    store.remove(schedule);
    for (const store::History& history : {store::kJobHistory, store::kSkipHistory}) {
        while (store::release_oldest_kept(store, history, schedule.get(schedules::id))) {
        }
    }
}

int64 trigger_now(Store& store, Row& schedule) {
    Row job = store::job_for(schedule, pg::transaction_start());
    job.set(jobs::manual, true);
    job.set(jobs::urgent, true);
    job.set(jobs::held, true);
    job.set(jobs::expires_at, std::nullopt);
    const int64 id = store::insert_job(store, job);
    store::settle(store, schedule, Wait::yes);
    return id;
}

}  // namespace recur::engine
