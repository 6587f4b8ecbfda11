#include "job/job.h"

namespace recur::jobs {

State state_of(const Row& job) { return named<State>(kStateNames, job.get(job::state)); }

// In a restored dump of 0.1.0 only a schedule held jobs back, and gave no reason.
Blocker blocker_of(const Row& job) {
    if (!job.get(job::held)) {
        return kUnblocked;
    }
    return job.find(job::blocked_by).value_or("overlap");
}

Row new_job(Datum owner, WallTime run_at) {
    Row job(Table::jobs);
    job.set(job::owner, owner);
    job.set(job::state, name_of(State::pending));
    job.set(job::scheduled_for, run_at);
    job.set(job::run_at, run_at);
    job.set(job::attempt, 0);
    job.set(job::extra_attempts, 0);
    for (const table::Flag& flag : {job::manual, job::urgent, job::held, job::kept,
                                    job::is_open_failure, job::handles_failure}) {
        job.set(flag, false);
    }
    return job;
}

const char* describe_job(const Row& job) {
    const auto step = job.find(job::step);
    const auto schedule = job.find(job::schedule_name);
    return psprintf("job " INT64_FORMAT "%s%s", job.get(job::id),
                    step ? psprintf(" in step \"%s\"", pg::c_string(*step)) : "",
                    schedule ? psprintf(" of schedule \"%s\"", pg::c_string(*schedule)) : "");
}

}  // namespace recur::jobs
