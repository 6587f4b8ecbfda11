#include "worker/attempts.h"

#include "gates/requests.h"
#include "ipc/on_commit.h"
#include "job/current.h"
#include "job/position.h"
#include "worker/commits.h"
#include "worker/job_log.h"

namespace recur::worker {

using gates::Store;
using jobs::Event;
using jobs::Row;
using jobs::Wait;

namespace {

constexpr jobs::Failure kCancelled{ERRCODE_QUERY_CANCELED, "job was cancelled"};

bool records(const Row& job, const Claim& claim, const Attempt& attempt) {
    return job.get(job::id) == attempt.job_id && is(job, jobs::State::running) &&
           job.get(job::attempt) == attempt.number && job.get(job::started_at) == claim.started_at;
}

// The job's row, locked, if this attempt is still the one that it records.
std::optional<Row> lock_attempt(Store& store, const Claim& claim, const Attempt& attempt,
                                Wait wait) {
    const auto is_current = [&](const Row& job) { return records(job, claim, attempt); };
    auto job = attempt.is_open ? jobs::find_job(store, attempt.job_id) : std::nullopt;
    if (job && jobs::lock_job_if(store, *job, wait, is_current) != jobs::Lock::taken) {
        job.reset();
    }
    return job;
}

// A job's own cancel takes effect only at its commit, which is too late.
bool is_cancelled(Store& store, const Attempt& attempt) {
    return gates::cancel_is_requested(store, attempt.job_id) &&
           !ipc::on_commit::will_interrupt_job(attempt.job_id);
}

}  // namespace

void Claim::clear() {
    if (memory == nullptr) {
        memory = AllocSetContextCreate(TopMemoryContext, "pg_recur claim", ALLOCSET_DEFAULT_SIZES);
    }
    MemoryContextReset(memory);
    *this = Claim{memory};
}

void Claim::add(const Row& job) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const auto copy_of = [&](const table::Text& column) {
        return job.has(column) ? TextDatumGetCString(job.datum(column).value) : nullptr;
    };
    if (count == 0) {
        attempts = static_cast<Attempt*>(palloc(sizeof(Attempt) * (room = 1)));
        started_at = job.get(job::started_at);
        timeout = job.has(job::timeout) ? pg::duration_of(job.get(job::timeout)) : 0s;
        command = copy_of(job::command);
        handler = copy_of(job::handler);
        takes_new_rows = job.has(job::new_rows_of);
        search_path = command != nullptr ? copy_of(job::search_path) : nullptr;
    } else if (count == room) {
        attempts = static_cast<Attempt*>(repalloc(attempts, sizeof(Attempt) * (room *= 2)));
    }
    const Datum payload =
        handler != nullptr ? PointerGetDatum(DatumGetJsonbPCopy(job.get(job::payload))) : 0;
    attempts[count++] = {
        job.get(job::id), job.get(job::attempt), payload, copy_of(job::step), job.tid, false, true};
    // A crash must not give a job an attempt beyond its last.
    must_be_flushed = must_be_flushed || job.get(job::attempt) >= job.get(job::max_attempts);
    MemoryContextSwitchTo(caller);
}

void Claim::read_position(Store& store, const Row& job) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    if (auto found = jobs::position::find(store, job)) {
        store.detoast(*found);
        auto* copy = static_cast<Row*>(palloc(sizeof(Row)));
        *copy = *found;
        position = copy;
    }
    MemoryContextSwitchTo(caller);
}

void mark_committed(Store& store, const Group& group, const char* result) {
    const Jsonb* output = jobs::current::wishes().output;
    const std::optional<Duration> snooze = commits::snooze();
    const auto set_result = [&](Row& job) {
        job.set(job::result, result);
        if (output != nullptr) {
            job.set(job::output, PointerGetDatum(output));
        }
    };
    const auto succeeds_unlocked = [&](const Attempt& attempt) {
        auto job = store.fetch(jobs::Table::jobs, attempt.place);
        if (!job || !records(*job, *group.claim, attempt)) {
            return false;
        }
        set_result(*job);
        if (!gates::try_unlocked(store, *job,
                                 *gates::foresee(store, *job, {Event::succeed}, pg::now()))) {
            return false;
        }
        commits::note_success(store, *job);
        return true;
    };
    // One look serves a whole batch, unless some job is being cancelled.
    const bool may_be_cancelled = group.count == 1 || store.first(request::by_job, {});
    for (const Attempt& attempt : group) {
        const bool is_wanted =
            attempt.is_open && !(may_be_cancelled && is_cancelled(store, attempt));
        if (is_wanted && !snooze && succeeds_unlocked(attempt)) {
            continue;
        }
        auto job = is_wanted ? lock_attempt(store, *group.claim, attempt, Wait::yes) : std::nullopt;
        if (!job || is_cancelled(store, attempt)) {
            ereport(ERROR, errcode(kCancelled.sqlstate), errmsg("%s", kCancelled.message));
        }
        set_result(*job);
        if (snooze) {
            commits::note_snooze(store, *job);
            gates::apply(store, *job, {Event::snooze, add(pg::now(), *snooze)});
        } else {
            commits::note_success(store, *job);
            gates::apply(store, *job, {Event::succeed});
        }
    }
    job_log::save(store);
}

void charge(Store& store, const Claim& claim, const Attempt& attempt, const jobs::Failure& failure,
            Wait wait, bool may_retry) {
    if (auto job = lock_attempt(store, claim, attempt, wait)) {
        job_log::save(store);
        commits::note_failure(store, *job);
        gates::contain_errors(store, attempt.job_id, [&](Store& own) {
            gates::fail_attempt(own, *job, failure, may_retry);
        });
    }
}

void refund(Store& store, const Claim& claim, const Attempt& attempt) {
    if (auto job = lock_attempt(store, claim, attempt, Wait::no)) {
        gates::apply(store, *job, {Event::refund});
    }
}

void interrupt(Store& store, const Claim& claim, const Attempt& attempt,
               const jobs::Failure& failure) {
    if (auto job = lock_attempt(store, claim, attempt, Wait::no)) {
        commits::note_failure(store, *job);
        if (job->get(job::max_attempts) - job->get(job::extra_attempts) <= 1 ||
            jobs::position::obstacle_of_job(store, *job) != nullptr) {
            job_log::save(store);
            gates::fail_attempt(store, *job, failure);
        } else {
            gates::apply(store, *job, {Event::refund});
        }
    }
}

void split_up(Store& store, const Group& group) {
    for (const Attempt& attempt : group) {
        if (auto job = lock_attempt(store, *group.claim, attempt, Wait::yes)) {
            gates::apply(store, *job, {Event::snooze, job->get(job::run_at)});
        }
    }
}

int drop_cancelled(Store& store, const Group& group) {
    int kept = 0;
    for (Attempt& attempt : group) {
        const auto job = jobs::find_job(store, attempt.job_id);
        if (job && is(*job, jobs::State::running) && !is_cancelled(store, attempt)) {
            // A rotation, so that those that are kept stay in their order.
            std::rotate(group.first + kept++, &attempt, &attempt + 1);
        } else if (auto locked = lock_attempt(store, *group.claim, attempt, Wait::yes)) {
            gates::fail_attempt(store, *locked, kCancelled);
        }
    }
    return kept;
}

}  // namespace recur::worker
