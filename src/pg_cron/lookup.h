// Finding entries, and naming new ones.
//
// pg_cron's names are unique for each role, and a schedule's in the database. So an entry is found
// by its owner and the name in its Origin, and the schedule takes the nearest name that is free.
#pragma once

#include "gates/store.h"
#include "pg_cron/origin.h"

namespace recur::pg_cron {

using gates::Store;
using jobs::Lock;
using jobs::Next;
using jobs::Row;
using jobs::Wait;

Oid owner_of(const Row& schedule);

// Tests before it locks, so that nobody can wait on or block another's row, and again after.
template <typename Test>
bool lock_if(Store& store, Row& schedule, Test is_wanted) {
    if (!is_wanted(schedule) || store.lock(schedule, Wait::yes) != Lock::taken) {
        return false;
    }
    store.detoast(schedule);
    return is_wanted(schedule);
}

template <typename Test>
std::optional<Row> find_first(Store& store, Test is_wanted) {
    std::optional<int64> id;
    store.for_each(schedule::by_id, {}, [&](const Row& each) {
        id = is_wanted(each) ? each.find(schedule::id) : std::nullopt;
        return id ? Next::stop : Next::go_on;
    });
    return id ? jobs::find_schedule(store, *id) : std::nullopt;
}

template <typename Test>
std::optional<Row> lock_first(Store& store, Test is_wanted) {
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        auto schedule = find_first(store, is_wanted);
        if (!schedule || lock_if(store, *schedule, is_wanted)) {
            return schedule;
        }
    }
}

// The owner's entry of that name. Failing that, its command that has the name which an import gives
// and no payload: version 0.1.0 recorded no origin, and recur.schedule() drops one.
std::optional<Row> lock_named(Store& store, Oid owner, std::string_view jobname);

// The job's name, or else "report (bob)", "report (bob) 2", and so on. A job without one is named
// after its command.
std::string_view free_name(Store& store, const Text& jobname, std::string_view command,
                           Datum owner);

[[noreturn]] void refuse_taken_name(std::string_view jobname, Oid owner);

}  // namespace recur::pg_cron
