#include "schedules/removed.h"

#include "pg/role.h"
#include "runs/open_failures.h"
#include "schedules/catch_up.h"
#include "schedules/dropped.h"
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
void warn_of_cancelled(Store& store, const Row& removed) {
    int count = 0;
    WallTime first_at = kNever;
    WallTime last_at = kLongAgo;
    const auto visit = [&](const Row& job) {
        if (job.get(job::manual)) {
            return Next::go_on;
        }
        if (!jobs::is(job, jobs::State::cancelled)) {
            return Next::stop;
        }
        count++;
        first_at = std::min(first_at, job.get(job::scheduled_for));
        last_at = std::max(last_at, job.get(job::scheduled_for));
        return Next::go_on;
    };
    store.for_each(job::history,
                   {same_as(job::schedule_id, removed, removed_schedule::schedule_id)}, visit,
                   table::kBackward);
    if (count == 0) {
        return;
    }
    // In a form that every DateStyle reads alike.
    const auto literal = [](WallTime time) {
        return quote_literal_cstr(
            JsonEncodeDateTime(nullptr, table::to_datum(time), TIMESTAMPTZOID, nullptr));
    };
    const char* name = pg::c_string(removed.get(removed_schedule::name));
    ereport(WARNING,
            errmsg_plural("%d cancelled job of the removed schedule \"%s\" is not due again",
                          "%d cancelled jobs of the removed schedule \"%s\" are not due again",
                          count, count, name),
            errdetail("recur.unschedule() cancels the jobs that are waiting. recur.schedule() "
                      "alone would have kept them."),
            errhint("To run them: SELECT recur.rerun(%s, %s, %s)", quote_literal_cstr(name),
                    literal(first_at), literal(last_at)));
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
    if (backfills(schedule) && !schedule.has(schedule::new_rows_of)) {
        warn_of_cancelled(store, removed);
    }
    const int64 removed_id = removed.get(removed_schedule::schedule_id);
    runs::inherit_open_failures(store, removed_id, schedule.get(schedule::id));
    inherit_dropped(store, removed_id, schedule.get(schedule::id));
    forget_removed(store, schedule);
}

}  // namespace recur::schedules
