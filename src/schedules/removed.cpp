#include "schedules/removed.h"

#include "gates/events.h"
#include "pg/role.h"
#include "runs/open_failures.h"
#include "schedules/catch_up.h"
#include "schedules/change_log.h"
#include "schedules/dropped.h"
#include "schedules/left_jobs.h"
#include "schedules/periods.h"

namespace recur::schedules {

using jobs::Next;

namespace {

using ColumnPair = std::pair<const table::AnyColumn*, const table::AnyColumn*>;

constexpr std::array<ColumnPair, 3> kProgress{
    {{&removed_schedule::last_due_at, &schedule::last_due_at},
     {&removed_schedule::last_day, &schedule::last_day},
     {&removed_schedule::last_period_end, &schedule::last_period_end}}};

constexpr std::array<ColumnPair, 7> kIdentity{
    {{&removed_schedule::name, &schedule::name},
     {&removed_schedule::schedule_id, &schedule::id},
     {&removed_schedule::owner, &schedule::owner},
     {&removed_schedule::cron, &schedule::cron},
     {&removed_schedule::time_zone, &schedule::time_zone},
     {&removed_schedule::new_rows_of, &schedule::new_rows_of},
     {&removed_schedule::bookmark, &schedule::bookmark}}};

bool is_owned_by(const Row& removed, Datum owner) {
    return pg::role_oid(removed.get(removed_schedule::owner)) == pg::role_oid(owner);
}

void forget_removed(Store& store, const Row& schedule) {
    store.for_each(removed_schedule::by_name,
                   {same_as(removed_schedule::name, schedule, schedule::name)}, [&](Row& removed) {
                       if (is_owned_by(removed, schedule.get(schedule::owner)) &&
                           store.lock(removed, jobs::Wait::yes) == jobs::Lock::taken) {
                           store.remove(removed);
                       }
                       return Next::go_on;
                   });
}

// unschedule() has cancelled the jobs that were waiting. They have fired, so are not due again.
void warn_of_cancelled(Store& store, const Row& schedule) {
    const jobs::Keys its_jobs{same_as(job::schedule_id, schedule, schedule::id)};
    int count = 0;
    store.for_each(job::open_failures, its_jobs, [&](const Row& first) {
        count += static_cast<int>(is_left_by_removal(first));
        return Next::go_on;
    });
    if (count == 0) {
        return;
    }
    const char* name = pg::c_string(schedule.get(schedule::name));
    ereport(WARNING,
            errmsg_plural("%d cancelled job of the removed schedule \"%s\" is an open failure",
                          "%d cancelled jobs of the removed schedule \"%s\" are open failures",
                          count, count, name),
            errdetail("recur.unschedule() cancels the jobs that are waiting. recur.schedule() "
                      "alone would have kept them."),
            errhint("To run them: SELECT recur.retry(id) FROM recur.jobs WHERE schedule_name = %s "
                    "AND is_open_failure AND state = 'cancelled'",
                    quote_literal_cstr(name)));
}

void close_cancelled(Store& store, int64 removed_id) {
    gates::change_jobs(store, job::open_failures, {equal(job::schedule_id, removed_id)},
                       jobs::Wait::yes, is_left_by_removal, [&](Row& first) {
                           gates::edit_job(store, first,
                                           [&] { first.set(job::is_open_failure, false); });
                       });
}

}  // namespace

bool has_begun(Store& store, const Row& schedule) {
    const jobs::Keys its_jobs{same_as(job::schedule_id, schedule, schedule::id)};
    return schedule.has(schedule::last_due_at) || store.first(job::turns, its_jobs) ||
           store.first(job::history, its_jobs);
}

void leave_progress(Store& store, Row& schedule) {
    if (!has_begun(store, schedule) && !schedule.has(schedule::bookmark)) {
        return;
    }
    // One that came to this name or owner by a change has not taken up an earlier row.
    forget_removed(store, schedule);
    const auto timetable = timetable_of(store, schedule);
    if (timetable) {
        start_periods(schedule, *timetable);
    }
    Row removed(jobs::Table::removed_schedules);
    for (const auto& [to, from] : kIdentity) {
        removed.copy(*to, schedule, *from);
    }
    for (const auto& [to, from] : kProgress) {
        removed.copy(*to, schedule, *from);
    }
    if (timetable && schedule.has(schedule::last_due_at)) {
        const WallTime next = schedule.find(schedule::next_fire_at).value_or(kNever);
        removed.set(removed_schedule::passed_until,
                    pg::time_of(timetable::previous_before(
                        *timetable, std::min(pg::instant_from(next), timetable::kLastInstant))));
    } else if (!is_finite(schedule.find(schedule::last_due_at).value_or(WallTime{}))) {
        // Removing a damaged schedule must be a way to mend it.
        removed.set(removed_schedule::last_due_at, std::nullopt);
    }
    // An id can come again from a restored dump of pg_cron, under another owner.
    store.try_insert(removed, removed_schedule::by_name);
}

std::optional<Row> find_removed(Store& store, std::string_view name, Datum owner) {
    MemoryContext caller = CurrentMemoryContext;
    std::optional<Row> found;
    store.for_each(
        removed_schedule::by_name, {equal(removed_schedule::name, name)},
        [&](const Row& removed) {
            if (is_owned_by(removed, owner)) {
                found = store.copy(removed, caller);
            }
            return found ? Next::stop : Next::go_on;
        },
        table::kBackward);
    return found;
}

void take_up_progress(Row& schedule, const Row& removed) {
    for (const auto& [from, to] : kProgress) {
        schedule.copy(*to, removed, *from);
    }
    if (schedule.has(schedule::new_rows_of) &&
        schedule.find(schedule::new_rows_of) == removed.find(removed_schedule::new_rows_of)) {
        schedule.copy(schedule::bookmark, removed, removed_schedule::bookmark);
    }
}

void succeed_removed(Store& store, const Row& schedule, const Row& removed) {
    const int64 removed_id = removed.get(removed_schedule::schedule_id);
    log_namesake(store, schedule, removed_id);
    if (!backfills(schedule)) {
        close_cancelled(store, removed_id);
    }
    runs::inherit_open_failures(store, removed_id, schedule.get(schedule::id));
    warn_of_cancelled(store, schedule);
    inherit_dropped(store, removed_id, schedule.get(schedule::id));
    forget_removed(store, schedule);
}

}  // namespace recur::schedules
