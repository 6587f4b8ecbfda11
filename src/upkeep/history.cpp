#include "upkeep/history.h"

#include "gates/events.h"
#include "gates/limit_places.h"
#include "pg/settings.h"
#include "pg/time_ranges.h"
#include "runs/steps.h"

namespace recur::upkeep {
namespace {

constexpr int kKeptPerSchedule = 10;
constexpr int kPruneBatch = 200;
constexpr int kMostOpenPassed = 100;
constexpr Duration kDroppedShowFor = 24h * 7;

// A run is as old as its last job. Nothing while it is unfinished.
std::optional<WallTime> ended_at(const History& history, const Row& row) {
    return row.table == Table::jobs && row.has(job::run_state) ? row.find(job::run_finished_at)
                                                               : row.find(history.recorded_at);
}

bool is_older(const History& history, const Row& row, WallTime cutoff) {
    return ended_at(history, row).value_or(kNever) <= cutoff;
}

bool is_among_newest(Store& store, const History& history, const Row& row) {
    int newer = 0;
    store.for_each(history.by_schedule,
                   {same_as(history.schedule_id, row),
                    {&history.order, BTGreaterStrategyNumber, row.datum(history.order)}},
                   [&](const Row& /*unused*/) {
                       return ++newer < kKeptPerSchedule ? Next::go_on : Next::stop;
                   });
    return newer < kKeptPerSchedule;
}

// expect_every is judged by the latest success, so that must outlive it.
bool is_awaited_success(const Row& schedule, const Row& row, WallTime now) {
    const auto period = schedule.find(schedule::expect_every);
    return period && row.table == Table::jobs && outcome_of(row) == name_of(State::succeeded) &&
           !is_older(kJobHistory, row, add(now, -pg::duration_of(*period)));
}

// Someone has yet to deal with it.
bool is_open(Store& store, const Row& row, WallTime now) {
    if (row.table == Table::jobs) {
        return row.get(job::is_open_failure) ||
               (row.has(job::new_rows_of) &&
                store.first(range::by_run, {same_as(range::run_id, row, job::id)}));
    }
    return row.table == Table::skips && row.has(skip::unfilled) &&
           !pg::time_ranges::is_empty(row.get(skip::unfilled)) &&
           row.get(skip::recorded_at) > now - kDroppedShowFor;
}

// Nothing if it is kept for ever.
std::optional<Duration> retention_of(const Row& schedule, const Row& row) {
    const Duration own = pg::duration_of(schedule.get(schedule::retention));
    const Duration general = pg::settings.retention_seconds * 1s;
    if (row.table == Table::jobs && outcome_of(row) == name_of(State::succeeded)) {
        return own;
    }
    return general >= 0s ? std::optional(std::max(own, general)) : std::nullopt;
}

bool is_removal(const Row& row) {
    return row.table == Table::schedule_changes && row.get(schedule_change::action) == "unschedule";
}

// What a removed schedule has left open waits for a namesake, until the removal itself is pruned.
bool may_be_inherited(Store& store, int64 schedule_id) {
    const auto latest =
        store.first(schedule_change::history, {equal(schedule_change::schedule_id, schedule_id)},
                    table::kBackward);
    return latest && is_removal(*latest);
}

bool must_stay(Store& store, const History& history, const Row& row, WallTime now) {
    const auto id = row.find(history.schedule_id);
    const auto schedule = id ? find_schedule(store, *id) : std::nullopt;
    if (!schedule) {
        return id && is_open(store, row, now) && may_be_inherited(store, *id);
    }
    return schedule->has(schedule::retention) || is_open(store, row, now) ||
           is_awaited_success(*schedule, row, now) || is_among_newest(store, history, row);
}

template <typename Change>
void rewrite(Store& store, Row& row, Change change) {
    if (row.table == Table::jobs) {
        edit_job(store, row, change);
    } else {
        change();
        store.update(row);
    }
}

// Returns how many rows that takes along, itself included.
int erase(Store& store, const Row& row) {
    const int count = 1 + runs::count_step_jobs(store, row);
    row.table == Table::jobs ? runs::erase(store, row) : store.remove(row);
    if (is_removal(row)) {
        release_all_kept(store, row.get(schedule_change::schedule_id));
    }
    return count;
}

// Returns how many rows it has dealt with. The version that was read is the one to be judged.
int prune_batch(Store& store, const History& history, WallTime cutoff, WallTime now) {
    int handled = 0;
    store.for_each(history.by_age, {at_most(history.recorded_at, cutoff)}, [&](Row& row) {
        if (!is_older(history, row, cutoff) || store.lock_version(row, Wait::no) != Lock::taken) {
            return Next::go_on;
        }
        if (!must_stay(store, history, row, now)) {
            handled += erase(store, row);
        } else if (contain_errors(store, 0, [&](Store& own) {
                       rewrite(own, row, [&] { row.set(history.kept, true); });
                   })) {
            handled++;
        }
        return handled < kPruneBatch ? Next::go_on : Next::stop;
    });
    return handled;
}

void relabel(Store& store, const History& history, Row& row, const Row& schedule, bool with_owner) {
    rewrite(store, row, [&] {
        row.copy(history.schedule_name, schedule, schedule::name);
        if (with_owner) {
            row.copy(history.owner, schedule, schedule::owner);
        }
    });
}

// A run that is under way finishes as the owner that it began with.
void relabel_run(Store& store, Row& first, const Row& schedule) {
    const bool has_ended = !has_open_run(first);
    const auto change = [&](Row& job) { relabel(store, kJobHistory, job, schedule, has_ended); };
    change(first);
    if (first.has(job::run_state)) {
        const Keys of_run{same_as(job::run_id, first, job::id)};
        change_jobs(store, job::step_unfinished, of_run, Wait::yes, is_pending, change);
        change_jobs(store, job::step_finished, of_run, Wait::yes, is_finished, change);
    }
}

class KeptHistory : public Watcher {
public:
    constexpr KeptHistory() : Watcher("", Subject::nothing) {}

    void on_change(Store& store, const Change& change) const override {
        if (change.job.has(job::schedule_id) && change.ends_run()) {
            release_oldest_kept(store, kJobHistory, change.job.get(job::schedule_id));
        }
    }
};

constexpr KeptHistory kInstance;

}  // namespace

const Watcher& kKeptHistory = kInstance;

bool release_oldest_kept(Store& store, const History& history, int64 schedule_id) {
    bool is_released = false;
    int passed = 0;
    store.for_each(history.kept_by_schedule, {equal(history.schedule_id, schedule_id)},
                   [&](Row& row) {
                       if (is_open(store, row, pg::now())) {
                           return ++passed < kMostOpenPassed ? Next::go_on : Next::stop;
                       }
                       is_released = store.lock_version(row, Wait::no) == Lock::taken &&
                                     contain_errors(store, 0, [&](Store& own) {
                                         rewrite(own, row, [&] { row.set(history.kept, false); });
                                     });
                       return Next::stop;
                   });
    return is_released;
}

void release_all_kept(Store& store, int64 schedule_id) {
    for (const History* history : kHistories) {
        store.for_each(history->kept_by_schedule, {equal(history->schedule_id, schedule_id)},
                       [&](Row& row) {
                           if (store.lock_version(row, Wait::no) == Lock::taken) {
                               rewrite(store, row, [&] { row.set(history->kept, false); });
                           }
                           return Next::go_on;
                       });
    }
}

void relabel_history(Store& store, const Row& schedule) {
    change_jobs(store, job::history, {same_as(job::schedule_id, schedule, schedule::id)}, Wait::yes,
                is_finished, [&](Row& first) { relabel_run(store, first, schedule); });
    for (const History* history : {&kSkipHistory, &kChangeHistory}) {
        store.for_each(history->by_schedule,
                       {same_as(history->schedule_id, schedule, schedule::id)}, [&](Row& row) {
                           if (store.lock(row, Wait::yes) == Lock::taken) {
                               relabel(store, *history, row, schedule, true);
                           }
                           return Next::go_on;
                       });
    }
}

bool Pruning::do_batch(Store& store) {
    return prune_by_setting(store) || prune_limit_starts(store) || prune_by_schedule(store);
}

bool Pruning::prune_by_setting(Store& store) {
    const Duration retention = pg::settings.retention_seconds * 1s;
    if (retention < 0s) {
        return false;
    }
    shortest_ = std::min(shortest_.value_or(retention), retention);
    const WallTime now = pg::now();
    bool is_more_left = false;
    // Changes first, since a removal that goes lets jobs and skips go.
    for (const History* history : {&kChangeHistory, &kJobHistory, &kSkipHistory}) {
        is_more_left =
            prune_batch(store, *history, now - retention, now) >= kPruneBatch || is_more_left;
    }
    return is_more_left;
}

// Rows that stay count as work too, so a long history of failures is walked in batches.
int Pruning::prune_schedule(Store& store, const History& history, const Row& schedule,
                            WallTime now) {
    const WallTime cutoff = add(now, -pg::duration_of(schedule.get(schedule::retention)));
    const bool is_of_jobs = &history == &kJobHistory;
    const Keys keys{same_as(history.schedule_id, schedule, schedule::id)};
    int handled = 0;
    store.for_each(
        history.by_schedule, is_of_jobs ? keys.with(at_least(job::id, next_job_)) : keys,
        [&](Row& row) {
            const auto retention = retention_of(schedule, row);
            const bool is_old = retention && is_older(history, row, add(now, -*retention));
            // A job that was retried or marked done has ended later than those behind it.
            const bool is_in_order = !is_of_jobs || !(row.get(job::urgent) || is_marked_done(row));
            if ((is_in_order && row.get(history.recorded_at) > cutoff) ||
                (!is_of_jobs && !is_old) || (is_old && is_among_newest(store, history, row))) {
                return Next::stop;
            }
            if (is_old && !is_open(store, row, now) && !is_awaited_success(schedule, row, now) &&
                store.lock_version(row, Wait::no) == Lock::taken) {
                handled += erase(store, row);
            } else if (is_of_jobs) {
                handled++;
                next_job_ = row.get(job::id) + 1;
            }
            return handled < kPruneBatch ? Next::go_on : Next::stop;
        });
    return handled;
}

bool Pruning::prune_by_schedule(Store& store) {
    const WallTime now = pg::now();
    int work = 0;
    store.for_each(
        schedule::retaining, {at_least(schedule::id, next_schedule_)}, [&](const Row& schedule) {
            const Duration retention = pg::duration_of(schedule.get(schedule::retention));
            shortest_ = std::min(shortest_.value_or(retention), retention);
            if (std::exchange(next_schedule_, schedule.get(schedule::id)) !=
                schedule.get(schedule::id)) {
                next_job_ = PG_INT64_MIN;
            }
            work++;
            for (const History* history : kHistories) {
                work += prune_schedule(store, *history, schedule, now);
            }
            return work < kPruneBatch ? Next::go_on : Next::stop;
        });
    return work >= kPruneBatch;
}

}  // namespace recur::upkeep
