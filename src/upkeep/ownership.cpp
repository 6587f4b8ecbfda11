#include "upkeep/ownership.h"

#include "gates/events.h"
#include "gates/limit_gate.h"
#include "gates/limit_use.h"
#include "ipc/on_commit.h"
#include "pg/role.h"
#include "runs/steps.h"
#include "table/name_lock.h"

namespace recur::upkeep {
namespace {

struct Owned {
    const table::Index& all_rows;
    const table::Opaque& owner;
};

// Those whose rows only change hands or go.
constexpr std::array<Owned, 6> kPlainTables{{{skip::history, skip::owner},
                                             {range::by_run, range::owner},
                                             {schedule_change::history, schedule_change::owner},
                                             {removed_schedule::by_name, removed_schedule::owner},
                                             {limit::by_name, limit::owner},
                                             {calendar::by_name, calendar::owner}}};

// Calls `change` with each of the role's rows, locked. False if one could not be locked, which
// happens when changing one row has rewritten another.
template <typename Change>
bool for_each_owned(Store& store, const Owned& table, Oid role, Change change) {
    bool complete = true;
    store.for_each(table.all_rows, {}, [&](Row& row) {
        const auto is_owned = [&] { return pg::role_oid(row.get(table.owner)) == role; };
        if (!is_owned()) {
            return Next::go_on;
        }
        if (store.lock(row, Wait::yes) != Lock::taken) {
            complete = false;
        } else if (is_owned()) {
            change(row);
        }
        return Next::go_on;
    });
    return complete;
}

bool has_schedule_of(Store& store, const Row& job, Oid role) {
    const auto id = job.find(job::schedule_id);
    const auto schedule = id ? find_schedule(store, *id) : std::nullopt;
    return schedule && pg::role_oid(schedule->get(schedule::owner)) == role;
}

// Schedules go first: once they are locked, they get no new jobs or skips. The role may commit
// another schedule while this waits for a lock, or a job its steps, and then it all starts again.
template <typename OnSchedule, typename OnJob, typename OnOther>
void change_all_owned(Store& store, Oid role, OnSchedule on_schedule, OnJob on_job,
                      OnOther on_other) {
    for (bool complete = false; !complete;) {
        bool found_job = false;
        const auto after_its_schedule = [&](Row& job) {
            found_job = true;
            if (!has_schedule_of(store, job, role)) {
                on_job(job);
            }
        };
        complete = for_each_owned(store, {schedule::by_id, schedule::owner}, role, on_schedule) &&
                   for_each_owned(store, {job::by_id, job::owner}, role, after_its_schedule) &&
                   !found_job;
        for (const Owned& table : kPlainTables) {
            complete = complete &&
                       for_each_owned(store, table, role, [&](Row& row) { on_other(row, table); });
        }
    }
}

// The attempt cannot commit any more, because its mark will find no running job.
void interrupt_if_running(const Row& job) {
    if (is(job, State::running)) {
        ipc::on_commit::interrupt_job(attempt_of(job));
    }
}

// The role's own schedules and jobs have gone by now.
void drop_shared(Store& store, const Row& row, bool cascade) {
    const bool is_limit = row.table == Table::limits;
    const std::string_view name = row.get(is_limit ? limit::name : calendar::name);
    if (is_limit) {
        remove_limit(store, row);
        store.note({&kWholeLimit, 0, name});
    } else {
        table::lock_name(row.table, name, ExclusiveLock);
        store.remove(row);
    }
    const bool is_used =
        is_limit
            ? limit_is_in_use(store, name)
            : store.first(schedule::by_calendar, {equal(schedule::calendar, name)}).has_value();
    if (is_used && !cascade) {
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot drop %s \"%s\" because another role uses it",
                       is_limit ? "limit" : "calendar", pg::c_string(name)),
                errhint("Use REASSIGN OWNED, or DROP OWNED ... CASCADE."));
    }
}

// An `always` step that is due to run again would bring its cancelled jobs back.
void stop_repeating(Store& store, const Row& first) {
    store.for_each(step::by_run, {same_as(step::run_id, first, job::id)}, [&](Row& step) {
        if (step.get(step::repeating) && store.lock(step, Wait::yes) == Lock::taken) {
            step.set(step::repeating, false);
            store.update(step);
        }
        return Next::go_on;
    });
}

}  // namespace

void drop_owned(Store& store, Oid role, bool cascade) {
    const auto drop_job = [&](const Row& job) {
        interrupt_if_running(job);
        runs::erase(store, job);
    };
    const auto drop_other = [&](const Row& row, const Owned& /*table*/) {
        if (row.table == Table::limits || row.table == Table::calendars) {
            drop_shared(store, row, cascade);
        } else {
            store.remove(row);
        }
    };
    change_all_owned(
        store, role, [&](const Row& row) { store.remove(row); }, drop_job, drop_other);
}

Reassigned reassign_owned(Store& store, Oid from, Oid to, const ScheduleMove& move) {
    Reassigned moved{};
    const Datum heir = pg::role_datum(to);
    const auto move_schedule = [&](Row& schedule) {
        const Row before = schedule;
        schedule.set(schedule::owner, heir);
        schedule.set(schedule::paused, true);
        schedule.set(schedule::waiting, false);
        move.save(store, before, schedule);
        moved.schedules++;
    };
    // Nothing that the old owner chose may run as the heir before the heir has asked for it.
    const auto move_job = [&](Row& job) {
        const bool would_run = !is_finished(job) && (ignores_pause(job) || job.has(job::run_id) ||
                                                     !has_schedule_of(store, job, to));
        if (has_open_run(job)) {
            stop_repeating(store, job);
        }
        const Row before = job;
        job.set(job::owner, heir);
        job.set(job::on_failure, std::nullopt);
        if (would_run) {
            interrupt_if_running(job);
            moved.cancelled_jobs += static_cast<int>(apply(store, job, {Event::cancel}));
        } else if (!block(store, job, move.paused)) {
            moved.retriable_jobs += static_cast<int>(
                is_finished(job) && !is(job, State::succeeded) && !is(job, State::skipped));
            rewrite_job(store, job, before);
        }
    };
    const auto move_other = [&](Row& row, const Owned& table) {
        row.set(table.owner, heir);
        store.update(row);
    };
    change_all_owned(store, from, move_schedule, move_job, move_other);
    return moved;
}

}  // namespace recur::upkeep
