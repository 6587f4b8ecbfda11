#include "job/writer.h"

#include "job/position.h"

namespace recur::jobs {

Life life_of(const Row& job) {
    Life life;
    life.state = state_of(job);
    life.blocked_by = blocker_of(job);
    life.attempt = job.get(job::attempt);
    life.max_attempts = job.get(job::max_attempts);
    life.extra_attempts = job.get(job::extra_attempts);
    life.urgent = job.get(job::urgent);
    life.retry_delay = pg::duration_of(job.get(job::retry_delay));
    life.run_at = job.get(job::run_at);
    life.started_at = job.find(job::started_at);
    life.finished_at = job.find(job::finished_at);
    life.expires_at = job.find(job::expires_at);
    life.lease_expires_at = job.find(job::lease_expires_at);
    return life;
}

void set_blocker(Row& job, Blocker blocker) {
    Assert(blocker == kUnblocked || is_pending(job));
    job.set(job::held, blocker != kUnblocked);
    job.set(job::blocked_by, blocker != kUnblocked ? std::optional(blocker) : std::nullopt);
}

void set_life(Row& job, const Life& life) {
    Assert(life.attempt <= life.max_attempts);
    Assert(life.finished_at.has_value() == is_final(life.state));
    job.set(job::state, name_of(life.state));
    set_blocker(job, life.blocked_by);
    job.set(job::attempt, life.attempt);
    job.set(job::max_attempts, life.max_attempts);
    job.set(job::extra_attempts, life.extra_attempts);
    job.set(job::urgent, life.urgent);
    job.set(job::run_at, life.run_at);
    job.set(job::started_at, life.started_at);
    job.set(job::finished_at, life.finished_at);
    job.set(job::expires_at, life.expires_at);
    job.set(job::lease_expires_at, life.lease_expires_at);
}

std::optional<Effects> advance(Row& job, const Event& event) {
    const auto change = transition(life_of(job), event, pg::now());
    if (change) {
        Assert(is(job, change->next.state));
        set_life(job, change->next);
    }
    return change ? std::optional(change->effects) : std::nullopt;
}

bool advance_run(Row& first, RunEvent event) {
    const auto name = first.find(job::run_state);
    const RunState state = name ? named<RunState>(kRunStateNames, *name) : RunState::none;
    const auto next = run_transition({state, first.find(job::run_finished_at)}, event, pg::now());
    if (next) {
        first.set(job::run_state, next->state != RunState::none
                                      ? std::optional(name_of(next->state))
                                      : std::nullopt);
        first.set(job::run_finished_at, next->finished_at);
    }
    return next.has_value();
}

Change write_new(table::Store& store, Row& job) {
    store.insert(job);
    return {Change::inserted, job, job};
}

bool try_write(table::Store& store, Row& job) {
    return !job.get(job::kept) && store.try_update(job, is_finished(job) ? Wait::yes : Wait::no);
}

void write(table::Store& store, Row& job, const Change& change) {
    // Pruning must look at it again.
    if (change.before.get(job::kept) && (outcome_of(change.before) != outcome_of(job) ||
                                         !same_value(job::is_open_failure, change.before, job))) {
        job.set(job::kept, false);
    }
    if (change.effects.start_afresh) {
        position::forget(store, change.before);
        for (const table::AnyColumn& column :
             table::columns(job::last_error, job::result, job::output, job::delivery_key)) {
            job.set_datum(column, {0, true});
        }
    }
    store.update(job);
}

Change write_off(table::Store& store, const Row& job) {
    const int64 id = job.get(job::id);
    if (job.has(job::last_error) || job.get(job::extra_attempts) > 0) {
        store.remove_all(job_error::by_job, {equal(job_error::job_id, id)});
    }
    position::forget(store, job);
    store.remove_all(log_line::by_job, {equal(log_line::job_id, id)});
    store.remove(job);
    return {Change::erased, job, job};
}

}  // namespace recur::jobs
