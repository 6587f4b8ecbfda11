#include "schedules/calendar_lock.h"

#include "gates/reviews.h"
#include "job/job.h"
#include "pg/subtransaction.h"
#include "table/name_lock.h"

namespace recur::schedules {

using jobs::Lock;
using jobs::Next;
using jobs::Table;
using jobs::Wait;

namespace {

// The scheduler holds a schedule for one commit. Giving up at once, a change of a calendar with
// many busy schedules might never get them all.
constexpr Duration kFirstPatience = 25ms;
constexpr Duration kMostPatience = 400ms;

// The lock that was busy.
struct Obstacle {
    enum { none, name, calendar, schedule } kind = none;
    int64 schedule_id = 0;
};

bool lock_soon(Store& store, Row& row, Duration& patience) {
    for (; store.lock(row, Wait::no) == Lock::busy; patience -= 1ms) {
        if (patience <= 0ms) {
            return false;
        }
        pg_usleep(1000);
        CHECK_FOR_INTERRUPTS();
    }
    return true;
}

// Waits for the one that was busy the last time, and only tries the others.
Obstacle lock_all(Store& store, std::string_view name, Obstacle last, Duration patience) {
    const SteadyTime asked_at = pg::steady_now();
    const LOCKTAG tag = table::name_lock(Table::calendars, 0, name);
    if (last.kind == Obstacle::name) {
        // A place in the lock's queue would hold up everyone who comes later.
        WaitForLockers(tag, ExclusiveLock, false);
    } else if (last.kind != Obstacle::none) {
        if (auto row = last.kind == Obstacle::calendar
                           ? find_calendar(store, name)
                           : jobs::find_schedule(store, last.schedule_id)) {
            store.lock(*row, Wait::yes);
        }
    }
    // That was not the scheduler. Patience with the next such holder would only stall the others.
    if (pg::steady_now() - asked_at > kMostPatience) {
        patience = kFirstPatience;
    }
    if (LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL) {
        return {Obstacle::name};
    }
    if (auto calendar = find_calendar(store, name);
        calendar && store.lock(*calendar, Wait::no) == Lock::busy) {
        return {Obstacle::calendar};
    }
    Obstacle found;
    store.for_each(schedule::by_calendar, {equal(schedule::calendar, name)}, [&](Row& schedule) {
        CHECK_FOR_INTERRUPTS();
        if (!lock_soon(store, schedule, patience)) {
            found = {Obstacle::schedule, schedule.get(schedule::id)};
        }
        return found.kind == Obstacle::none ? Next::go_on : Next::stop;
    });
    return found;
}

// Only a rollback lets go of a row's lock.
void lock_all_or_none(const gates::Wiring& wiring, std::string_view name, Obstacle* obstacle,
                      Duration patience) {
    ErrorData* error = pg::try_and_keep_if([&] {
        gates::with_new_store(
            wiring, [&](Store& store) { *obstacle = lock_all(store, name, *obstacle, patience); });
        return obstacle->kind == Obstacle::none;
    });
    if (error != nullptr) {
        ReThrowError(error);
    }
}

}  // namespace

void hold_calendar(Store& store, std::string_view name) {
    table::lock_name(Table::calendars, name, RowShareLock);
    if (!find_calendar(store, name)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("calendar \"%s\" does not exist", pg::c_string(name)),
                errhint("Create it with recur.set_calendar(). Names match exactly; see "
                        "recur.calendars."));
    }
}

void lock_calendar_and_users(const Store& store, std::string_view name) {
    Obstacle obstacle;
    Duration patience = kFirstPatience;
    do {
        CHECK_FOR_INTERRUPTS();
        lock_all_or_none(store.wiring(), name, &obstacle, patience);
        patience = std::min(patience * 2, kMostPatience);
    } while (obstacle.kind != Obstacle::none);
}

}  // namespace recur::schedules
