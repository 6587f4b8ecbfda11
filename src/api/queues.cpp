// claim, complete, fail and extend_lease: the calls of workers outside the server.
#include "jobs/queues.h"
#include "api/arguments.h"
#include "api/caller.h"
#include "jobs/job.h"
#include "pg/clock.h"

namespace recur::api {

using store::Next;
using store::Row;
using store::Store;
namespace jobs = store::jobs;

namespace {

Duration checked_lease(const Argument& argument) {
    checked_duration(argument);
    return pg::duration_of(argument.get<const Interval*>());
}

WallTime lease_end(const Row& job, WallTime started_at, Duration lease) {
    const WallTime end = add(pg::now(), lease);
    const auto timeout = job.find(jobs::timeout);
    return timeout ? std::min(end, add(started_at, pg::duration_of(*timeout))) : end;
}

// False if the attempt failed at once, because the owner is locked out.
bool start_leased_attempt(Store& store, Row& job, Duration lease) {
    store::start_attempt(store, job, lease_end(job, pg::now(), lease));
    const auto lockout = pg::find_lockout(pg::role_oid(job.get(jobs::owner)));
    if (lockout) {
        store::fail_attempt(store, job,
                            {lockout->sqlstate, lockout->message, nullptr, lockout->hint});
    }
    return !lockout;
}

// Calls `change` with the job, locked, unless the token (job_id, attempt) is stale.
template <typename Change>
bool with_leased_job(Arguments& arguments, Change change) {
    const auto id = arguments.next("job_id").get<int64>();
    const auto attempt = arguments.next("attempt").get<int32>();
    const auto holds_lease = [&](const Row& job) {
        return store::is(job, store::state::running) && job.get(jobs::attempt) == attempt &&
               job.find(jobs::lease_expires_at).value_or(kLongAgo) > pg::now();
    };
    bool held = false;
    store::with_store([&](Store& store) {
        if (auto job = store::find_job(store, id)) {
            require_owner(*job);
            held = holds_lease(*job) && lock_as_owner(store, *job) && holds_lease(*job);
            if (held) {
                change(store, *job);
            }
        }
    });
    return held;
}

}  // namespace

RECUR_SQL_FUNCTION(recur_claim) {
    require_writable("recur.claim()");
    Arguments arguments(fcinfo);
    const std::string_view queue = checked_name(arguments.next("queue"));
    int32 wanted = checked_count(arguments.next("max_jobs"));
    const Duration lease = checked_lease(arguments.next("lease"));

    InitMaterializedSRF(fcinfo, 0);
    const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
    store::with_store([&](Store& store) {
        store::offer_queued_jobs(store, queue, caller_acts_for, [&](Row& job) {
            if (start_leased_attempt(store, job, lease)) {
                tuplestore_putvalues(result->setResult, result->setDesc, job.values.data(),
                                     job.nulls.data());
                wanted--;
            }
            return wanted > 0 ? Next::go_on : Next::stop;
        });
    });
    return 0;
}

RECUR_SQL_FUNCTION(recur_complete) {
    require_writable("recur.complete()");
    Arguments arguments(fcinfo);
    if (!with_leased_job(
            arguments, [](Store& store, Row& job) { store::succeed(store, job, std::nullopt); })) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("attempt %d of job " INT64_FORMAT " holds no lease", PG_GETARG_INT32(1),
                       PG_GETARG_INT64(0)),
                errdetail("The lease has run out, or the job is not running that attempt."),
                errhint("Roll back: another worker may have the job by now."));
    }
    PG_RETURN_BOOL(true);
}

RECUR_SQL_FUNCTION(recur_fail) {
    require_writable("recur.fail()");
    Arguments arguments(fcinfo);
    PG_RETURN_BOOL(with_leased_job(arguments, [&](Store& store, Row& job) {
        const auto error = arguments.next("error").find<std::string_view>();
        store::fail_attempt(store, job,
                            {ERRCODE_EXTERNAL_ROUTINE_EXCEPTION,
                             pg::c_string(error.value_or("the worker gave no reason"))});
    }));
}

RECUR_SQL_FUNCTION(recur_extend_lease) {
    require_writable("recur.extend_lease()");
    const Duration lease = checked_lease({"lease", fcinfo->args[2]});
    Arguments arguments(fcinfo);
    PG_RETURN_BOOL(with_leased_job(arguments, [&](Store& store, Row& job) {
        job.set(jobs::lease_expires_at, lease_end(job, job.get(jobs::started_at), lease));
        store::save_job(store, job);
    }));
}

}  // namespace recur::api
