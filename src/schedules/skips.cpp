#include "schedules/skips.h"

#include "schedules/dropped.h"
#include "upkeep/history.h"

namespace recur::schedules {

void record_skips(Store& store, const Row& schedule, const SkippedRun& run) {
    const int64 schedule_id = schedule.get(schedule::id);
    auto latest =
        store.first(skip::history, {equal(skip::schedule_id, schedule_id)}, table::kBackward);
    const bool continues = latest && latest->get(skip::last_at) == run.follows &&
                           latest->get(skip::reason) == run.reason;
    if (continues && store.lock(*latest, jobs::Wait::no) == jobs::Lock::taken) {
        latest->set(skip::last_at, run.last_at);
        latest->set(skip::count, latest->get(skip::count) + run.count);
        latest->set(skip::recorded_at, pg::now());
        latest->set(skip::kept, false);
        note_dropped(*latest, run.follows);
        store.update(*latest);
        return;
    }
    Row skip(jobs::Table::skips);
    skip.set(skip::schedule_id, schedule_id);
    skip.copy(skip::schedule_name, schedule, schedule::name);
    skip.copy(skip::owner, schedule, schedule::owner);
    skip.set(skip::first_at, run.first_at);
    skip.set(skip::last_at, run.last_at);
    skip.set(skip::count, run.count);
    skip.set(skip::reason, run.reason);
    skip.set(skip::recorded_at, pg::now());
    skip.set(skip::kept, false);
    note_dropped(skip, std::nullopt);
    store.insert(skip);
    upkeep::release_oldest_kept(store, upkeep::kSkipHistory, schedule_id);
}

}  // namespace recur::schedules
