#include "jobs/apply.h"

#include "ipc/on_commit.h"
#include "ipc/queues.h"
#include "jobs/failures.h"
#include "jobs/gates.h"
#include "jobs/limit_gate.h"
#include "jobs/queue_watch.h"
#include "jobs/requests.h"
#include "jobs/runs.h"
#include "pg/role.h"

namespace recur::jobs {
namespace {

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

void set_blocker(Row& job, Blocker gate) {
    Assert(gate == Blocker::none || is_pending(job));
    job.set(job::held, gate != Blocker::none);
    job.set(job::blocked_by, gate != Blocker::none ? std::optional(name_of(gate)) : std::nullopt);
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

// Tells whoever must act on the row as it now is.
void announce(const Row& job) {
    if (is_ready(job) && job.has(job::queue)) {
        announce_queue_job(job);
    } else if (is_ready(job)) {
        ipc::on_commit::wake_executor(pg::role_oid(job.get(job::owner)), job.get(job::priority),
                                      position_of(job));
    }
    if (const auto deadline = job.find(is_pending(job) ? job::expires_at : job::lease_expires_at)) {
        ipc::on_commit::wake_scheduler(ipc::chores_at(*deadline));
    }
}

void write(Store& store, Row& job, const Row& before) {
    if (before.has(job::queue) && is_ready(before)) {
        ipc::queues::note_removal();
    }
    store.update(job);
    announce(job);
}

// A rename passes over running jobs, whose rows it must not lock.
void follow_rename(Store& store, Row& job) {
    const auto id = job.find(job::schedule_id);
    if (const auto schedule = id ? find_schedule(store, *id) : std::nullopt) {
        job.copy(job::schedule_name, *schedule, schedule::name);
    }
}

}  // namespace

std::optional<Transition> foresee(Store& store, const Row& job, const Event& event, WallTime now) {
    Life life = life_of(job);
    // Only a job that has run can have a request.
    const bool depends_on_it = event.kind == Event::fail || event.kind == Event::give_up ||
                               (event.kind == Event::start && life.started_at);
    life.cancel_requested = depends_on_it && cancel_is_requested(store, job.get(job::id));
    return transition(life, event, now);
}

void commit_to(Store& store, Row& job, const Transition& change, const Failure* failure) {
    const Row before = job;
    const Effects& effects = change.effects;
    Assert(effects.record_error == (failure != nullptr));
    if (effects.record_error) {
        job.set(job::last_error, record_error(store, job, *failure, change.at));
    }
    if (effects.drop_steps) {
        drop_steps_of_attempt(store, job);
    }
    if (is(before, State::running) && effects.leave_gates) {
        follow_rename(store, job);
    }

    set_life(job, change.next);
    if (effects.enter_gates) {
        job.set(job::kept, false);
        set_blocker(job, enter_gates(store, before, job));
    } else if (is_ready(job) && blocker_of(before) != Blocker::limit) {
        set_blocker(job, limit_blocker(store, job));
    }
    if (!job.has(job::run_id) && is_finished(job) != is_finished(before)) {
        set_run_state(store, job);
    }
    write(store, job, before);

    if (effects.leave_gates) {
        leave_gates(store, before, job);
    } else if (is_ready(before) && job.get(job::held) && blocker_of(job) != Blocker::limit) {
        note_limit(store, before);
    }
    if (effects.report_failure) {
        report_failure(store, job, *failure);
    }
    if (is_finished(job) && !job.has(job::run_id) && !has_open_run(job)) {
        after_run(store, job);
    }
}

bool apply(Store& store, Row& job, const Event& event, const Failure* failure) {
    const auto change = foresee(store, job, event, pg::now());
    if (change) {
        commit_to(store, job, *change, failure);
    }
    return change.has_value();
}

bool insert_job(Store& store, Row& job, Blocker blocked_by) {
    Assert(is_pending(job));
    job.set(job::id, store.next_id(Table::jobs));
    set_blocker(job, blocked_by != Blocker::none ? blocked_by : limit_blocker(store, job));
    if (!job.has(job::unique_key) || blocked_by == Blocker::unique_key) {
        store.insert(job);
    } else if (!store.try_insert(job, job::key_holder)) {
        return false;
    }
    announce(job);
    return true;
}

void rewrite_job(Store& store, Row& job, const Row& before) {
    Assert(same_value(job::state, job, before) && same_value(job::attempt, job, before));
    const Blocker gate = blocker_of(before);
    if (is_pending(job) && (gate == Blocker::none || gate == Blocker::limit)) {
        // It may have another limit now, or another place in the order.
        set_blocker(job, limit_blocker(store, job));
        note_limit(store, before);
    }
    write(store, job, before);
}

void erase_job(Store& store, const Row& job) {
    const int64 id = job.get(job::id);
    if (job.has(job::run_state) || (!is_finished(job) && !job.has(job::run_id))) {
        erase_steps(store, id);
    }
    if (job.has(job::last_error)) {
        store.remove_all(job_error::by_job, {equal(job_error::job_id, id)});
    }
    store.remove_all(log_line::by_job, {equal(log_line::job_id, id)});
    if (!is_finished(job)) {
        ipc::queues::note_removal();
        note_limit(store, job);
    }
    store.remove(job);
}

}  // namespace recur::jobs
