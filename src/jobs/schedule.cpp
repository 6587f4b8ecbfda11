#include "jobs/schedule.h"

#include "ipc/on_commit.h"
#include "jobs/history.h"
#include "jobs/job.h"
#include "pg/clock.h"

namespace recur::store {
namespace {

void announce(const Row& schedule) {
    if (is_armed(schedule)) {
        ipc::on_commit::wake_scheduler(
            ipc::rewind_to({schedule.get(schedules::next_fire_at), schedule.get(schedules::id)}));
    }
}

}  // namespace

std::optional<Row> find_schedule(Store& store, int64 id) {
    return store.first(schedules::by_id, {equal(1, id)}, BackwardScanDirection);
}

std::optional<Row> find_schedule(Store& store, std::string_view name) {
    return store.first(schedules::by_name, {equal(1, name)}, BackwardScanDirection);
}

bool insert_schedule(Store& store, Row& schedule) {
    schedule.set(schedules::id, store.next_id(Table::schedules));
    if (!store.insert_unless_taken(schedule, schedules::by_name,
                                   {equal(1, schedule.get(schedules::name))})) {
        return false;
    }
    announce(schedule);
    return true;
}

void save_schedule(Store& store, Row& schedule) {
    store.update(schedule);
    announce(schedule);
}

bool is_armed(const Row& schedule) {
    return schedule.has(schedules::next_fire_at) && !schedule.get(schedules::paused) &&
           !schedule.get(schedules::waiting) && !schedule.has(schedules::problem);
}

bool has_unfinished_job(Store& store, const Row& schedule) {
    return store.first(jobs::unfinished, {equal(1, schedule.get(schedules::id))}).has_value();
}

Row job_for(const Row& schedule, WallTime occurrence) {
    Row job = new_job(schedule.get(schedules::owner), occurrence);
    job.copy(jobs::schedule_id, schedule, schedules::id);
    job.copy(jobs::schedule_name, schedule, schedules::name);
    adopt_definition(job, schedule);
    return job;
}

void adopt_definition(Row& job, const Row& schedule) {
    // Together, so that one role's command never runs with another's rights.
    job.copy(jobs::owner, schedule, schedules::owner);
    job.copy(jobs::command, schedule, schedules::command);
    job.copy(jobs::handler, schedule, schedules::handler);
    job.copy(jobs::queue, schedule, schedules::queue);
    job.copy(jobs::payload, schedule, schedules::payload);
    job.copy(jobs::retry_delay, schedule, schedules::retry_delay);
    job.copy(jobs::timeout, schedule, schedules::timeout);

    // retry() has promised exactly one more attempt, and a pending job always has one left.
    const bool urgent = job.get(jobs::urgent);
    const bool just_triggered =
        job.get(jobs::manual) && job.get(jobs::run_at) == job.get(jobs::scheduled_for);
    if (!urgent || just_triggered) {
        job.set(jobs::max_attempts,
                std::max(schedule.get(schedules::max_attempts), job.get(jobs::attempt) + 1));
    }
    job.set(jobs::expires_at, std::nullopt);
    if (schedule.has(schedules::expires_after) && !urgent && !job.has(jobs::started_at)) {
        job.set(jobs::expires_at, add(job.get(jobs::scheduled_for),
                                      pg::duration_of(schedule.get(schedules::expires_after))));
    }
}

void record_skips(Store& store, const Row& schedule, const SkippedRun& run) {
    const int64 schedule_id = schedule.get(schedules::id);
    auto latest = store.first(skips::history, {equal(1, schedule_id)}, BackwardScanDirection);
    const bool continues = latest && latest->get(skips::last_at) == run.follows &&
                           latest->get(skips::reason) == run.reason;
    if (continues && store.lock(*latest, Wait::no) == Lock::taken) {
        latest->set(skips::last_at, run.last_at);
        latest->set(skips::count, latest->get(skips::count) + run.count);
        latest->set(skips::recorded_at, pg::now());
        latest->set(skips::kept, false);
        store.update(*latest);
        return;
    }
    Row skip(Table::skips);
    skip.set(skips::schedule_id, schedule_id);
    skip.copy(skips::schedule_name, schedule, schedules::name);
    skip.copy(skips::owner, schedule, schedules::owner);
    skip.set(skips::first_at, run.first_at);
    skip.set(skips::last_at, run.last_at);
    skip.set(skips::count, run.count);
    skip.set(skips::reason, run.reason);
    skip.set(skips::recorded_at, pg::now());
    skip.set(skips::kept, false);
    store.insert(skip);
    release_oldest_kept(store, kSkipHistory, schedule_id);
}

}  // namespace recur::store
