#include "schedules/dropped.h"

#include "gates/store.h"
#include "pg/time_ranges.h"

namespace recur::schedules {

using namespace gates;

namespace {

bool is_successful_rerun(const Change& change) {
    const Row& first = change.job;
    return first.get(job::manual) && change.ends_run() &&
           outcome_of(first) == name_of(State::succeeded) && first.has(job::period_start) &&
           same_value(job::period_end, first.datum(job::period_end),
                      first.datum(job::scheduled_for));
}

class DroppedOccurrences : public Watcher {
public:
    constexpr DroppedOccurrences() : Watcher("rerun", Subject::job) {}

    void on_change(Store& store, const Change& change) const override {
        if (is_successful_rerun(change)) {
            store.note({this, change.job.get(job::id)});
        }
    }

    WallTime review(Store& store, const Review& review) const override {
        const auto rerun = find_job(store, review.id);
        if (!rerun) {
            return kNever;
        }
        const WallTime start = rerun->get(job::period_start);
        const WallTime end = rerun->get(job::period_end);
        WallTime again = kNever;
        const auto fill = [&](Row& skip) {
            if (skip.get(skip::last_at) <= start) {
                return Next::stop;
            }
            const Lock lock = store.lock(skip, Wait::no);
            again = lock == Lock::busy ? kSoon : again;
            if (lock == Lock::taken) {
                skip.set(skip::unfilled,
                         pg::time_ranges::without(skip.get(skip::unfilled),
                                                  pg::time_ranges::after(start, end)));
                store.update(skip);
            }
            return Next::go_on;
        };
        store.for_each(
            skip::with_gap,
            {same_as(skip::schedule_id, *rerun, job::schedule_id), at_most(skip::first_at, end)},
            fill, table::kBackward);
        return again;
    }
};

constexpr DroppedOccurrences kInstance;

}  // namespace

const Watcher& kDroppedOccurrences = kInstance;

void note_dropped(Row& skip, std::optional<WallTime> earlier_last_at) {
    if (skip.get(skip::reason) != "max_backfill") {
        return;
    }
    const Datum added = pg::time_ranges::after(
        earlier_last_at.value_or(add(skip.get(skip::first_at), -1us)), skip.get(skip::last_at));
    const auto earlier = skip.find(skip::unfilled);
    skip.set(skip::unfilled, earlier ? pg::time_ranges::with(*earlier, added) : added);
}

void inherit_dropped(table::Store& store, int64 removed_id, int64 schedule_id) {
    store.for_each(skip::with_gap, {equal(skip::schedule_id, removed_id)}, [&](Row& skip) {
        if (store.lock(skip, Wait::yes) == Lock::taken) {
            skip.set(skip::schedule_id, schedule_id);
            store.update(skip);
        }
        return Next::go_on;
    });
}

}  // namespace recur::schedules
