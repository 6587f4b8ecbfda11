// An executor: connected as one owner in one database, it claims and runs job after job.
//
// A claim is flushed before its job starts, so a job that crashes the server is always charged for
// it. To get that for free, the transaction that marks one job also claims the next.
//
// A batch is claimed together and run in one call. If that fails, it is run in parts under the
// same claim: a part is half as large after a failure, and twice as large after a success. Only a
// job that fails alone is charged.
#include "engine/engine.h"
#include "ipc/dispatch.h"
#include "job/current.h"
#include "job/errors.h"
#include "new_rows/attempt.h"
#include "pg/handler.h"
#include "pg/role.h"
#include "worker/claiming.h"
#include "worker/command_hook.h"
#include "worker/commits.h"
#include "worker/process.h"
#include "worker/session.h"
#include "worker/watchdog.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;
using gates::Store;
using jobs::Failure;
using jobs::Wait;

namespace {

Claim running;
Claim claimed;                         // to run next
Group group{};                         // of `running`: those in the present call
const ErrorData* job_error = nullptr;  // of that call, in MessageContext

void close_group() {
    for (Attempt& attempt : group) {
        attempt.is_open = false;
    }
}

bool is_last_group() {
    return std::none_of(group.end(), all_of(running).end(),
                        [](const Attempt& each) { return each.is_open; });
}

const char* call_handler() {
    const pg::Handler handler = pg::resolve_handler(running.handler);
    const char* sql = MemoryContextStrdup(MessageContext, pg::invocation(handler));
    jobs::current::begin(group.first->job_id, handler.takes_batch());
    if (!handler.takes_batch()) {
        if (group.count > 1) {
            elog(ERROR, "handler \"%s\" does not take a batch", running.handler);
        }
        // The type may have changed since the payload was accepted.
        pg::check_payload_keys(handler, group.first->payload);
        return session::run(sql, group.first->payload);
    }
    MemoryContext caller = MemoryContextSwitchTo(MessageContext);
    auto* payloads = static_cast<Datum*>(palloc(sizeof(Datum) * group.count));
    std::transform(group.begin(), group.end(), payloads,
                   [](const Attempt& each) { return each.payload; });
    const Datum batch = pg::batch_argument(handler, payloads, group.count);
    MemoryContextSwitchTo(caller);
    return session::run(sql, batch, handler.argument_type);
}

const char* run_command() {
    jobs::current::begin(group.first->job_id, false);
    if (const char* result = command_hook != nullptr ? command_hook(running.command) : nullptr) {
        watchdog::pause();
        return result;
    }
    return session::run(running.command, std::nullopt);
}

// In a transaction of its own, so that the command's first one is untouched. It leaves none open.
new_rows::Start fix_new_rows() {
    new_rows::Start start{};
    commit_transaction();
    in_own_transaction(Flush::later, [&](Store& store) {
        start = new_rows::fix_range(store, group.first->job_id);
        if (start == new_rows::Start::too_early) {
            refund(store, running, *group.first);
        }
    });
    return start;
}

void run_and_mark() {
    CHECK_FOR_INTERRUPTS();
    session::begin_transaction();
    // ALTER ROLE ... SET role applied at connect, and the membership may have been revoked since.
    if (!pg::may_become(GetSessionUserId(), GetUserId())) {
        leave(ipc::Outcome::finished);
    }
    for (Attempt& attempt : group) {
        attempt.has_begun = true;
    }
    watchdog::arm(running.timeout);
    // PostgreSQL checks this only at connect.
    pg::require_login(own_slot::lane().owner);

    const char* result = nullptr;
    if (running.takes_new_rows) {
        const new_rows::Start start = fix_new_rows();
        if (start == new_rows::Start::too_early) {
            close_group();
            return;
        }
        session::begin_transaction();
        result = start == new_rows::Start::no_rows ? new_rows::kNoRowsResult : nullptr;
    }
    if (result != nullptr) {
        watchdog::pause();
    } else {
        result = running.command != nullptr ? run_command() : call_handler();
    }
    engine::with_store([&](Store& store) {
        mark_committed(store, group, result);
        if (is_last_group() && may_take_more() && !session::is_spent() && !yields()) {
            claim_next(store, claimed);
        }
    });
    session::commit();
    close_group();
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

// If a row stays locked and the slot is needed, this leaves. The scheduler then finds the job lost.
void insist_on(void (*action)(Store&)) {
    while (!in_own_transaction_unless_blocked(action)) {
        if (yields() || own_slot::is_retired()) {
            close_group();
            leave(ipc::Outcome::finished);
        }
    }
}

void record_failure() {
    insist_on([](Store& store) {
        charge(store, running, *group.first,
               with_stop_reason({job_error->sqlerrcode, job_error->message, job_error->detail,
                                 job_error->hint, job_error->context}),
               Wait::yes, !jobs::is_from_give_up(*job_error));
    });
    close_group();
}

enum class Ending {
    committed,
    charged,
    failed_together,
    interrupted,  // perhaps for another job of the claim
};

Ending ending_of_group() {
    if (job_error == nullptr) {
        return Ending::committed;
    }
    if (running.count > 1 && watchdog::reason() == watchdog::Stop::cancel) {
        return Ending::interrupted;
    }
    if (group.count == 1) {
        return Ending::charged;
    }
    return job_error->sqlerrcode == ERRCODE_QUERY_CANCELED ? Ending::interrupted
                                                           : Ending::failed_together;
}

Ending run_group(const Group& next) {
    group = next;
    session::begin_job({group.first->job_id, group.first->number,
                        group.count == 1 ? group.first->step : nullptr, running.search_path,
                        running.position});
    // An attempt that has committed a step and was then given back has left a position.
    jobs::current::set_may_have_steps(group.first->number > 1 || running.position != nullptr);
    job_error = catch_error(MessageContext, run_and_mark);
    watchdog::disarm();
    const Ending ending = ending_of_group();
    const bool has_failed = ending != Ending::committed;
    if (has_failed) {
        undo_claim(claimed);
    }
    const XLogRecPtr commit_end = XactLastCommitEnd;
    session::reset();
    if (!has_failed) {
        confirm_claim(claimed, commit_end);
    } else if (ending == Ending::charged) {
        record_failure();
    } else {
        // What has been rolled back as a part of a batch counts against nobody.
        for (Attempt& attempt : group) {
            attempt.has_begun = false;
        }
    }
    jobs::current::end();
    session::end_job();
    MemoryContextReset(MessageContext);
    if (has_failed) {
        yields();
    }
    return ending;
}

// Those that have been cancelled may be why the batch failed, and do not run again.
Group without_cancelled(const Group& batch) {
    static int kept = 0;
    group = batch;
    own_slot::clear_stop();
    insist_on([](Store& store) { kept = drop_cancelled(store, group); });
    group = {&running, batch.first + kept, batch.count - kept};
    close_group();
    return {&running, batch.first, kept};
}

// Given back, they would form the same batch in the next process, and fail there in the same way.
void leave_to_run_alone(const Group& rest) {
    group = rest;
    insist_on([](Store& store) { split_up(store, group); });
    close_group();
    session::leave_if_spent();
}

void run_in_parts(Group rest) {
    session::leave_if_spent();
    for (int size = rest.count; rest.count > 0;) {
        const Group part{&running, rest.first, std::min(size, rest.count)};
        const Ending ending = run_group(part);
        if (ending == Ending::committed || ending == Ending::charged) {
            rest = {&running, part.end(), rest.count - part.count};
            size = ending == Ending::committed ? part.count * 2 : 1;
        } else {
            rest = ending == Ending::interrupted ? without_cancelled(rest) : rest;
            size = std::max(part.count / 2, 1);
        }
        if (rest.count > 0 && session::is_spent()) {
            leave_to_run_alone(rest);
        }
    }
}

void advance() {
    std::swap(running, claimed);
    claimed.clear();
    own_slot::run_claimed();
}

void run_claims() {
    for (advance(); running.count > 0; advance()) {
        run_in_parts(all_of(running));
        note_activity();
        pgstat_report_stat(false);
    }
    session::go_idle();
}

void close_attempts() {
    in_own_transaction_if_installed(Flush::now, [](Store& store) {
        for (const Attempt& attempt : all_of(claimed)) {
            refund(store, claimed, attempt);
        }
        const bool is_blameless =
            server_is_stopping() && watchdog::reason() == watchdog::Stop::none;
        const ipc::Refusal& fatal = fatal_error();
        const Failure failure =
            with_stop_reason(fatal.sqlstate != 0 ? Failure{fatal.sqlstate, readable_message(fatal)}
                                                 : Failure{ERRCODE_ADMIN_SHUTDOWN,
                                                           "the job's executor was terminated"});
        for (const Attempt& attempt : all_of(running)) {
            if (!attempt.has_begun) {
                refund(store, running, attempt);
            } else if (is_blameless) {
                interrupt(store, running, attempt, failure);
            } else {
                charge(store, running, attempt, failure, Wait::no);
            }
        }
    });
}

// Without this the scheduler would find the jobs lost, but could not tell why.
void close_attempts_at_exit(int /*code*/, Datum /*unused*/) {
    watchdog::disarm();
    commits::stop();
    if (running.count == 0 && claimed.count == 0) {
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
    running.clear();
    claimed.clear();
    session::open();
    before_shmem_exit(close_attempts_at_exit, 0);
    if (own_slot::due_at() > pg::now()) {
        in_own_transaction_unless_blocked([](Store& store) { store.warm_up(); });
    }

    for (;;) {
        leave_if_unwanted();
        session::leave_if_spent();
        if (in_own_transaction_unless_blocked([](Store& store) { claim_next(store, claimed); })) {
            confirm_claim(claimed, XactLastCommitEnd);
        } else {
            undo_claim(claimed);
            own_slot::publish(pg::now() + kBlockedPause);
        }
        run_claims();
        session::leave_if_spent();
        rest(kLongestSleep);
    }
}

}  // namespace recur::worker
