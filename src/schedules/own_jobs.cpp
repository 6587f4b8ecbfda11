#include "schedules/own_jobs.h"

#include "job/options.h"
#include "job/position.h"
#include "job/steps.h"
#include "job/writer.h"

namespace recur::schedules {

using namespace jobs;

Row job_for(const Row& schedule, WallTime occurrence, bool manual) {
    Row job = job_from(schedule, schedule.get(schedule::owner), occurrence);
    job.copy(job::schedule_id, schedule, schedule::id);
    job.set(job::manual, manual);
    job.set(job::run_at, add(occurrence, manual ? 0s : spread_offset(schedule)));
    adopt_definition(job, schedule);
    return job;
}

void adopt_definition(Row& job, const Row& schedule, std::optional<WallTime> run_at) {
    Assert(is_pending(job) && !job.has(job::run_id));

    // Together, so that one role's command never runs with another's rights.
    job.copy(job::owner, schedule, schedule::owner);
    job.copy(job::schedule_name, schedule, schedule::name);
    copy_options(job, schedule);

    // retry() has promised exactly one more attempt.
    const bool urgent = job.get(job::urgent);
    const bool just_triggered =
        job.get(job::manual) && job.get(job::run_at) == job.get(job::scheduled_for);
    Event event{Event::redefine};
    if (!urgent || just_triggered) {
        event.attempts = schedule.get(schedule::max_attempts);
    }
    if (const auto patience = schedule.find(schedule::expires_after);
        patience && !ignores_pause(job)) {
        event.deadline = add(add(job.get(job::scheduled_for), spread_offset(schedule)),
                             pg::duration_of(*patience));
    }
    event.time = run_at;
    advance(job, event);
}

bool follows_schedule(table::Store& store, const Row& job) {
    return !job.has(job::started_at) ||
           !(has_declared_steps(store, job) || position::is_part_way(store, job));
}

Duration spread_offset(const Row& schedule) {
    const auto spread = schedule.find(schedule::spread);
    const int64 choices = spread ? pg::duration_of(*spread).count() - 1 : 0;
    if (choices <= 0) {
        return 0s;
    }
    // Hash partitions depend on this function, so it stays the same from release to release.
    const std::string_view name = schedule.get(schedule::name);
    const uint64 hash = hash_bytes_extended(reinterpret_cast<const unsigned char*>(name.data()),
                                            static_cast<int>(name.size()), 0);
    return Duration{1 + static_cast<int64>(hash % choices)};
}

}  // namespace recur::schedules
