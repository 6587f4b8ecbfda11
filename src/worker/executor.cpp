// An executor: connected as one owner in one database, it claims and runs job after job.
//
// A claim is flushed before its job starts, so a job that crashes the server is always charged for
// it. To get that for free, the transaction that marks one job also claims the next.
#include "ipc/dispatch.h"
#include "ipc/on_commit.h"
#include "jobs/job.h"
#include "jobs/requests.h"
#include "pg/handler.h"
#include "worker/job_log.h"
#include "worker/process.h"
#include "worker/session.h"
#include "worker/watchdog.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;
namespace jobs = store::jobs;
using store::Failure;
using store::Row;
using store::Store;
using store::Wait;

namespace {

struct Attempt {
    MemoryContext memory = nullptr;
    int64 job_id = 0;  // 0 for none
    int32 number = 0;
    WallTime started_at{};
    Duration timeout = 0s;
    const char* command = nullptr;
    const char* handler = nullptr;
    Datum payload = 0;
    bool has_begun = false;
};

Attempt running{};
Attempt claimed{};
const ErrorData* job_error = nullptr;  // of the running attempt, in MessageContext
ipc::Position cursor = ipc::kStart;
Revisit revisit;

void remember(Attempt& attempt, const Row& job) {
    MemoryContextReset(attempt.memory);
    MemoryContext caller = MemoryContextSwitchTo(attempt.memory);
    attempt = Attempt{attempt.memory};
    attempt.job_id = job.get(jobs::id);
    attempt.number = job.get(jobs::attempt);
    attempt.started_at = job.get(jobs::started_at);
    if (job.has(jobs::timeout)) {
        attempt.timeout = pg::duration_of(job.get(jobs::timeout));
    }
    if (job.has(jobs::command)) {
        attempt.command = TextDatumGetCString(job.values[jobs::command.position]);
    } else {
        attempt.handler = pg::c_string(job.get(jobs::handler));
        attempt.payload = PointerGetDatum(DatumGetJsonbPCopy(job.get(jobs::payload)));
    }
    MemoryContextSwitchTo(caller);
}

void claim(Store& store) {
    const ipc::LaneKey lane = own_slot::lane();
    cursor = std::min({cursor, own_slot::take_wake_up().rewind[2],
                       ipc::on_commit::unsent_wake_up(lane).rewind[2]});
    const store::Frontier frontier =
        store::offer_ready_jobs(store, lane.owner, cursor, [&](Row& job) {
            store::start_attempt(store, job, std::nullopt);
            own_slot::list_claimed(job.get(jobs::id), job.get(jobs::id), job.get(jobs::started_at));
            remember(claimed, job);
            return store::Next::stop;
        });
    cursor = frontier.resume;
    own_slot::publish(revisit.after(frontier));
}

// The job's row, locked, if this attempt is still the one that it records.
std::optional<Row> lock_attempt(Store& store, const Attempt& attempt, Wait wait) {
    auto job = attempt.job_id != 0 ? store::find_job(store, attempt.job_id) : std::nullopt;
    const bool is_current = job && store.lock(*job, wait) == store::Lock::taken &&
                            store::is(*job, store::state::running) &&
                            job->get(jobs::attempt) == attempt.number &&
                            job->get(jobs::started_at) == attempt.started_at;
    return is_current ? job : std::nullopt;
}

void mark_succeeded(Store& store, const char* result) {
    auto job = lock_attempt(store, running, Wait::yes);
    // A job's own cancel takes effect only at this commit, which is too late.
    if (!job || (store::cancel_is_requested(store, running.job_id) &&
                 !ipc::on_commit::will_interrupt_job(running.job_id))) {
        ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("job was cancelled"));
    }
    job_log::save(store);
    store::succeed(store, *job, result);
}

void run_and_mark() {
    CHECK_FOR_INTERRUPTS();
    session::begin_transaction();
    // ALTER ROLE ... SET role applied at connect, and the membership may have been revoked since.
    if (!pg::may_become(GetSessionUserId(), GetUserId())) {
        leave(ipc::Outcome::finished);
    }
    running.has_begun = true;
    watchdog::arm(running.timeout);
    // PostgreSQL checks this only at connect.
    pg::require_login(own_slot::lane().owner);

    const char* result = nullptr;
    if (running.command != nullptr) {
        result = session::run(running.command, std::nullopt);
    } else {
        const pg::Handler handler = pg::resolve_handler(running.handler);
        // The type may have changed since the payload was accepted.
        pg::check_payload_keys(handler, running.payload);
        result = session::run(MemoryContextStrdup(MessageContext, pg::invocation(handler)),
                              running.payload);
    }
    store::with_store([&](Store& store) {
        mark_succeeded(store, result);
        if (may_take_more() && !session::is_spent() && !yields()) {
            claim(store);
        }
    });
    session::commit();
    if (claimed.job_id != 0) {
        // The job may have turned synchronous_commit off.
        XLogFlush(XactLastCommitEnd);
    }
}

Failure with_stop_reason(Failure failure) {
    switch (watchdog::reason()) {
        case watchdog::Stop::timeout:
            return {ERRCODE_QUERY_CANCELED, "job was cancelled due to its timeout", nullptr,
                    "Raise the job's timeout, or give it less to do.", failure.context};
        case watchdog::Stop::cancel:
            return {ERRCODE_QUERY_CANCELED, "job was cancelled", nullptr, nullptr, failure.context};
        case watchdog::Stop::none:
            break;
    }
    return failure;
}

void charge(Store& store, const Failure& failure, Wait wait) {
    if (auto job = lock_attempt(store, running, wait)) {
        job_log::save(store);
        store::fail_attempt(store, *job, with_stop_reason(failure));
    }
}

void refund(Store& store, const Attempt& attempt) {
    if (auto job = lock_attempt(store, attempt, Wait::no)) {
        store::refund_attempt(store, *job);
    }
}

void advance() {
    std::swap(running, claimed);
    claimed.job_id = 0;
    own_slot::run_claimed();
}

// A claim has been rolled back, and what it told the lane no longer holds.
void look_again_at(WallTime at) {
    cursor = ipc::kStart;
    claimed.job_id = 0;
    own_slot::unlist_claimed();
    own_slot::publish(at);
}

// If the row stays locked and the slot is needed, this leaves. The scheduler then finds the job
// lost.
void record_failure() {
    while (!in_own_transaction_unless_blocked([](Store& store) {
        charge(store,
               {job_error->sqlerrcode, job_error->message, job_error->detail, job_error->hint,
                job_error->context},
               Wait::yes);
    })) {
        if (yields() || own_slot::is_retired()) {
            running.job_id = 0;
            leave(ipc::Outcome::finished);
        }
    }
}

void run_job() {
    session::leave_if_spent();
    session::begin_job({running.job_id, running.number, nullptr});
    job_error = catch_error(MessageContext, run_and_mark);
    watchdog::disarm();
    if (job_error == nullptr) {
        advance();
        session::reset();
    } else {
        if (own_slot::claimed_job() != 0) {
            look_again_at(kLongAgo);
        }
        session::reset();
        record_failure();
        advance();
        yields();
    }
    session::end_job();
    MemoryContextReset(MessageContext);
    note_activity();
    pgstat_report_stat(false);
}

void close_attempts() {
    in_own_transaction_if_installed(Flush::now, [](Store& store) {
        refund(store, claimed);
        if (!running.has_begun ||
            (server_is_stopping() && watchdog::reason() == watchdog::Stop::none)) {
            refund(store, running);
        } else if (const ipc::Refusal& fatal = fatal_error(); fatal.sqlstate != 0) {
            charge(store, {fatal.sqlstate, readable_message(fatal)}, Wait::no);
        } else {
            charge(store, {ERRCODE_ADMIN_SHUTDOWN, "the job's executor was terminated"}, Wait::no);
        }
    });
}

// Without this the scheduler would find the jobs lost, but could not tell why.
void close_attempts_at_exit(int /*code*/, Datum /*unused*/) {
    watchdog::disarm();
    if (running.job_id == 0 && claimed.job_id == 0) {
        return;
    }
    AbortOutOfAnyTransaction();
    watchdog::run_at_exit(close_attempts);
}

}  // namespace

extern "C" PGDLLEXPORT void recur_executor_main(Datum slot) {
    join_lane(slot);
    const Oid owner = own_slot::lane().owner;
    if (!OidIsValid(owner)) {
        // To PostgreSQL no role means the superuser.
        own_slot::set_outcome(
            ipc::Outcome::refused,
            {ERRCODE_UNDEFINED_OBJECT, {"the role that owns the job does not exist"}});
        proc_exit(0);
    }
    watchdog::install_signal_handlers();
    connect_as(owner);
    watchdog::register_timers();
    MessageContext =
        AllocSetContextCreate(TopMemoryContext, "MessageContext", ALLOCSET_DEFAULT_SIZES);
    for (Attempt* attempt : {&running, &claimed}) {
        attempt->memory =
            AllocSetContextCreate(TopMemoryContext, "pg_recur job", ALLOCSET_DEFAULT_SIZES);
    }
    session::open();
    before_shmem_exit(close_attempts_at_exit, 0);
    if (own_slot::due_at() > pg::now()) {
        in_own_transaction_unless_blocked([](Store& store) { store.warm_up(); });
    }

    for (;;) {
        leave_if_unwanted();
        session::leave_if_spent();
        if (!in_own_transaction_unless_blocked(claim)) {
            look_again_at(pg::now() + kBlockedPause);
        }
        advance();
        while (running.job_id != 0) {
            run_job();
        }
        session::leave_if_spent();
        rest(kLongestSleep);
    }
}

}  // namespace recur::worker
