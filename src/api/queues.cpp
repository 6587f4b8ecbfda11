// claim, complete, fail, snooze and extend_lease: the calls of workers outside the server.
#include "api/arguments.h"
#include "api/caller.h"
#include "claim/leases.h"
#include "engine/engine.h"
#include "gates/events.h"
#include "job/current.h"
#include "new_rows/attempt.h"
#include "pg/settings.h"

namespace recur::api {

using gates::Store;
using jobs::Event;
using jobs::Row;

namespace {

constexpr Duration kDefaultLease = 5min;

// Calls `change` with the job, locked, unless the token (job_id, attempt) is stale.
template <typename Change>
bool with_leased_job(const Arguments& arguments, Change change) {
    const auto id = arguments["job_id"].get<int64>();
    const auto attempt = arguments["attempt"].get<int32>();
    const auto holds_lease = [&](const Row& job) {
        require_owner(job);
        return is(job, jobs::State::running) && job.get(job::attempt) == attempt &&
               job.find(job::lease_expires_at).value_or(kLongAgo) > pg::now();
    };
    bool held = false;
    engine::with_store([&](Store& store) {
        auto job = jobs::find_job(store, id);
        held = job &&
               jobs::lock_job_if(store, *job, jobs::Wait::yes, holds_lease) == jobs::Lock::taken &&
               holds_lease(*job) && change(store, *job);
    });
    return held;
}

// For a call that commits together with the worker's own writes, which must then be rolled back.
template <typename Change>
void require_leased_job(const Arguments& arguments, Change change) {
    if (!with_leased_job(arguments, change)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("attempt %d of job " INT64_FORMAT " holds no lease",
                       arguments["attempt"].get<int32>(), arguments["job_id"].get<int64>()),
                errdetail("The lease has run out, or the job is not running that attempt."),
                errhint("Roll back: another worker may have the job by now."));
    }
}

}  // namespace

RECUR_SQL_FUNCTION(recur_claim) {
    require_writable("recur.claim()");
    const Arguments arguments(fcinfo);
    const Argument max_jobs = arguments["max_jobs"];
    const Argument lease = arguments["lease"];
    const claim::LeaseRequest request{
        checked_name(arguments["queue"]), max_jobs.given.isnull ? 1 : checked_count(max_jobs),
        lease.given.isnull ? kDefaultLease : pg::duration_of(checked_interval(lease)),
        caller_acts_for};

    InitMaterializedSRF(fcinfo, 0);
    engine::with_store([&](Store& store) {
        if (pg::is_enabled_for_caller()) {
            claim::lease_jobs(store, request,
                              reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo)->setResult);
        }
    });
    return 0;
}

RECUR_SQL_FUNCTION(recur_complete) {
    require_writable("recur.complete()");
    const Arguments arguments(fcinfo);
    const auto output = checked_jsonb(arguments["output"]);
    require_leased_job(arguments, [&](Store& store, Row& job) {
        job.set(job::output, output);
        return gates::apply(store, job, {Event::succeed});
    });
    PG_RETURN_BOOL(true);
}

RECUR_SQL_FUNCTION(recur_fail) {
    require_writable("recur.fail()");
    const Arguments arguments(fcinfo);
    const auto error = arguments["error"].find<std::string_view>();
    PG_RETURN_BOOL(with_leased_job(arguments, [&](Store& store, Row& job) {
        return gates::fail_attempt(store, job,
                                   {ERRCODE_EXTERNAL_ROUTINE_EXCEPTION,
                                    pg::c_string(error.value_or("the worker gave no reason"))},
                                   arguments["retry"].find<bool>().value_or(true));
    }));
}

// Without a job and an attempt, it is the executor's own job that snoozes.
RECUR_SQL_FUNCTION(recur_snooze) {
    constexpr const char* kFunction = "recur.snooze()";
    const Arguments arguments(fcinfo);
    const Duration delay = pg::duration_of(checked_interval(arguments["delay"], 0s));
    if (arguments["job_id"].given.isnull && arguments["attempt"].given.isnull) {
        engine::with_store([&](Store& store) {
            new_rows::before_snooze(store, require_current_job(store, kFunction));
        });
        jobs::current::snooze(delay);
        PG_RETURN_BOOL(true);
    }
    require_writable(kFunction);
    require_leased_job(arguments, [&](Store& store, Row& job) {
        return gates::apply(store, job, {Event::snooze, add(pg::now(), delay)});
    });
    PG_RETURN_BOOL(true);
}

RECUR_SQL_FUNCTION(recur_extend_lease) {
    require_writable("recur.extend_lease()");
    const Arguments arguments(fcinfo);
    const Duration lease = pg::duration_of(checked_interval(arguments["lease"]));
    PG_RETURN_BOOL(with_leased_job(arguments, [&](Store& store, Row& job) {
        return gates::apply(store, job,
                            {Event::extend_lease, claim::lease_end(job, job.get(job::started_at),
                                                                   add(pg::now(), lease))});
    }));
}

}  // namespace recur::api
