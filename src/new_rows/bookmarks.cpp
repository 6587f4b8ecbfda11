#include "new_rows/bookmarks.h"

#include "gates/events.h"
#include "job/position.h"
#include "schedules/own_jobs.h"
#include "schedules/removed.h"
#include "schedules/saving.h"
#include "schedules/turn_gate.h"

namespace recur::new_rows {

using namespace gates;

namespace {

enum class Fate {
    held,   // by a run that is under way, or that may be resumed
    done,   // the bookmark moves past it
    loose,  // its job waits for its turn, and loses nothing if it gets another range then
    spent,
};

// `table` is the one that the bookmark is about.
Fate fate_of(Store& store, const Row& range, const std::optional<Row>& first,
             std::optional<std::string_view> table) {
    if (!first || !is_of_table(range, *first)) {
        return Fate::spent;
    }
    const bool has_rows = is_fixed(range) && !is_empty(range);
    if (!run_has_ended(*first)) {
        const bool waits = is_pending(*first) && schedules::kTurnGate.holds(*first);
        return waits && !is_empty(range) && !(has_rows && has_committed(store, *first))
                   ? Fate::loose
                   : Fate::held;
    }
    if (!has_rows || table != range.get(range::new_rows_of)) {
        return Fate::spent;
    }
    if (outcome_of(*first) == name_of(State::succeeded)) {
        return Fate::done;
    }
    return has_committed(store, *first) ? Fate::held : Fate::spent;
}

void pass_bookmark(Store& store, Row& schedule, const Row& range, const Row& first) {
    if (schedule.find(schedule::bookmark) != range.get(range::after_id)) {
        return;
    }
    schedule.copy(schedule::bookmark, range, range::last_id);
    schedules::save_schedule(store, schedule);
    if (range.get(range::last_id) < range.get(range::horizon)) {
        // What is left is known to be safe, so a writer that has begun since does not hold it up.
        Row rest = new_range(follow_up(store, schedule, first), range.get(range::last_id),
                             range.get(range::horizon));
        store.insert(rest);
    }
}

// So that a namesake finds it, and its owner can read it.
bool relabel(Store& store, Row& range, const Row& schedule) {
    if (range.get(range::schedule_name) == schedule.get(schedule::name) &&
        has_owner(range, schedule, schedule::owner)) {
        return true;
    }
    if (store.lock(range, Wait::no) != Lock::taken) {
        return false;
    }
    range.copy(range::schedule_name, schedule, schedule::name);
    range.copy(range::owner, schedule, schedule::owner);
    store.update(range);
    return true;
}

void settle(Store& store, Row& schedule, Row& range, Settled& settled) {
    const auto first = find_job(store, range.get(range::run_id));
    const auto table = schedule.find(schedule::new_rows_of);
    const Fate fate = fate_of(store, range, first, table);
    if (fate == Fate::held || fate == Fate::loose) {
        settled.is_complete = relabel(store, range, schedule) && settled.is_complete;
        if (fate == Fate::held && !is_empty(range) && table == range.get(range::new_rows_of)) {
            settled.holder = range.get(range::run_id);
        }
    } else if (!drop_range(store, range)) {
        settled.is_complete = false;
    } else if (fate == Fate::done) {
        pass_bookmark(store, schedule, range, *first);
    }
}

}  // namespace

bool has_committed(Store& store, const Row& first) {
    return first.has(job::run_state) || position::has_written(store, first);
}

bool drop_range(Store& store, Row& range) {
    const Lock lock = store.lock(range, Wait::no);
    if (lock == Lock::taken) {
        store.remove(range);
    }
    return lock != Lock::busy;
}

Settled settle_ranges(Store& store, Row& schedule) {
    Settled settled;
    for_each_range(store, schedule, [&](Row& range) { settle(store, schedule, range, settled); });
    return settled;
}

bool settle_removed(Store& store, int64 schedule_id, const Gate& gate) {
    bool is_complete = true;
    store.for_each(range::by_schedule, {equal(range::schedule_id, schedule_id)}, [&](Row& range) {
        // In this order, because a new schedule deletes the row that it takes its bookmark from.
        auto removed = schedules::find_removed(store, range.get(range::schedule_name),
                                               range.get(range::owner));
        const Lock lock = removed ? store.lock(*removed, Wait::no) : Lock::gone;
        const auto namesake =
            store.first(schedule::by_name, {same_as(schedule::name, range, range::schedule_name)});
        if (lock == Lock::busy) {
            is_complete = false;
        } else if (lock == Lock::gone && namesake && has_owner(range, *namesake, schedule::owner)) {
            store.note({&gate, namesake->get(schedule::id)});
        } else {
            const auto table =
                lock == Lock::taken ? removed->find(removed_schedule::new_rows_of) : std::nullopt;
            const Fate fate =
                fate_of(store, range, find_job(store, range.get(range::run_id)), table);
            const bool is_dropped = fate != Fate::held && drop_range(store, range);
            is_complete = is_complete && (is_dropped || fate == Fate::held);
            if (is_dropped && fate == Fate::done &&
                removed->find(removed_schedule::bookmark) == range.get(range::after_id)) {
                removed->copy(removed_schedule::bookmark, range, range::last_id);
                store.update(*removed);
            }
        }
        return Next::go_on;
    });
    return is_complete;
}

// It is for the same occurrence. Unless that is a repeat, its period is empty, so that the periods
// of the schedule's jobs still meet.
Row follow_up(Store& store, const Row& schedule, const Row& job) {
    const bool is_manual = job.get(job::manual);
    Row next = schedules::job_for(schedule, job.get(job::scheduled_for), is_manual);
    next.set(job::urgent, is_manual);
    next.set(job::run_at, pg::now());
    next.set(job::expires_at, std::nullopt);
    next.copy(job::day, job, job::day);
    next.copy(job::period_start, job, is_manual ? job::period_start : job::period_end);
    next.copy(job::period_end, job, job::period_end);
    insert_job(store, next, schedules::kOverlap);
    store.note({&schedules::kTurnGate, schedule.get(schedule::id)});
    return next;
}

}  // namespace recur::new_rows
