#include "jobs/history.h"

#include "jobs/schedule.h"
#include "pg/clock.h"
#include "pg/settings.h"

namespace recur::store {
namespace {

constexpr int kKeptPerSchedule = 10;
constexpr int kPruneBatch = 200;

bool is_among_newest(Store& store, const History& history, const Row& row) {
    const auto schedule_id = row.find(history.schedule_id);
    if (!schedule_id) {
        return false;
    }
    int newer = 0;
    store.for_each(history.by_schedule, {equal(1, *schedule_id), above(2, row.get(history.order))},
                   [&](const Row& /*unused*/) {
                       return ++newer < kKeptPerSchedule ? Next::go_on : Next::stop;
                   });
    return newer < kKeptPerSchedule && find_schedule(store, *schedule_id);
}

bool prune_batch(Store& store, const History& history, WallTime cutoff) {
    int handled = 0;
    store.for_each(history.by_age, {at_most(1, cutoff)}, [&](Row& row) {
        if (store.lock(row, Wait::no) != Lock::taken ||
            row.find(history.recorded_at).value_or(kNever) > cutoff) {
            return Next::go_on;
        }
        if (is_among_newest(store, history, row)) {
            row.set(history.kept, true);
            store.update(row);
        } else {
            erase(store, row);
        }
        return ++handled < kPruneBatch ? Next::go_on : Next::stop;
    });
    return handled == kPruneBatch;
}

}  // namespace

bool release_oldest_kept(Store& store, const History& history, int64 schedule_id) {
    auto oldest = store.first(history.kept_by_schedule, {equal(1, schedule_id)});
    if (!oldest || store.lock(*oldest, Wait::no) != Lock::taken) {
        return false;
    }
    oldest->set(history.kept, false);
    store.update(*oldest);
    return true;
}

bool prune(Store& store) {
    if (pg::settings.retention_seconds < 0) {
        return false;
    }
    const WallTime cutoff = pg::now() - pg::settings.retention_seconds * 1s;
    const bool more_jobs = prune_batch(store, kJobHistory, cutoff);
    return prune_batch(store, kSkipHistory, cutoff) || more_jobs;
}

void erase(Store& store, const Row& row) {
    if (row.table == Table::jobs) {
        store.for_each(job_errors::by_job, {equal(1, row.get(jobs::id))}, [&](Row& error) {
            if (store.lock(error, Wait::yes) == Lock::taken) {
                store.remove(error);
            }
            return Next::go_on;
        });
    }
    store.remove(row);
}

}  // namespace recur::store
