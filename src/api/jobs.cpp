// enqueue, cancel and retry.
#include "api/caller.h"
#include "api/options.h"
#include "engine/engine.h"
#include "gates/events.h"
#include "gates/key_gate.h"
#include "gates/limit_gate.h"
#include "job/current.h"
#include "pg/role.h"
#include "runs/cancel.h"
#include "runs/resume.h"

namespace recur::api {

using gates::OnDuplicate;
using gates::Store;
using jobs::Row;

namespace {

// Well within what an index entry can hold.
constexpr size_t kLongestUniqueKey = 2000;

OnDuplicate checked_on_duplicate(const Argument& argument, const Row& job) {
    const auto policy = static_cast<OnDuplicate>(
        pg::checked_choice(argument.name, argument.find<std::string_view>().value_or("keep"),
                           gates::kOnDuplicateNames));
    if (policy != OnDuplicate::keep && !job.has(job::unique_key)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("on_duplicate needs a unique_key"),
                errhint("Give the key by which two jobs count as the same."));
    }
    return policy;
}

int64 insert(Store& store, Row& job, OnDuplicate policy) {
    if (!job.has(job::unique_key)) {
        gates::insert_job(store, job);
        return job.get(job::id);
    }
    const int64 id = gates::enqueue_with_key(store, job, policy);
    if (id == jobs::current::job_id()) {
        ereport(WARNING,
                errmsg("nothing was enqueued, because this job itself holds the unique_key"),
                errhint("For a job that runs after this one, give on_duplicate => 'follow'."));
    }
    return id;
}

// A retried job takes its schedule's present command and owner, and counts against its limit again.
bool retry(Store& store, Row& job, void (*check)(const Row&)) {
    check(job);
    const auto schedule_id = job.find(job::schedule_id);
    if (const auto schedule =
            schedule_id ? jobs::find_schedule(store, *schedule_id) : std::nullopt) {
        require_owner(*schedule);
    }
    if (const auto name = job.find(job::limit_name); name && gates::find_limit(store, *name)) {
        require_limit(store, name, pg::role_oid(job.get(job::owner)));
    }
    return runs::retry(store, job, check);
}

Datum change_job(FunctionCallInfo call, const char* function,
                 bool (*change)(Store&, Row&, void (*)(const Row&))) {
    require_writable(function);
    const auto id = Arguments(call)["job_id"].get<int64>();
    bool changed = false;
    engine::with_store([&](Store& store) {
        auto job = jobs::find_job(store, id);
        changed = job && change(store, *job, require_owner);
    });
    return BoolGetDatum(changed);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_enqueue) {
    require_writable("recur.enqueue()");
    const Arguments arguments(fcinfo);
    const WallTime run_at = checked_instant(arguments["run_at"]).value_or(pg::transaction_start());
    const auto unique_key = checked_text(arguments["unique_key"], kLongestUniqueKey);
    Row definition = jobs::default_definition();
    read_options(arguments, definition);
    check_options(definition);
    definition.set(schedule::payload,
                   check_payload(definition, definition.get(schedule::payload), GetUserId()));
    pg::require_login(GetUserId());

    Row job = jobs::job_from(definition, pg::role_datum(GetUserId()), run_at);
    job.set(job::unique_key, unique_key);
    if (const auto patience = definition.find(schedule::expires_after)) {
        job.set(job::expires_at, add(run_at, pg::duration_of(*patience)));
    }
    const OnDuplicate policy = checked_on_duplicate(arguments["on_duplicate"], job);

    int64 id = 0;
    engine::with_store([&](Store& store) {
        require_limit(store, job.find(job::limit_name), GetUserId());
        id = insert(store, job, policy);
    });
    warn_if_not_preloaded();
    PG_RETURN_INT64(id);
}

RECUR_SQL_FUNCTION(recur_cancel) { return change_job(fcinfo, "recur.cancel()", runs::cancel); }

RECUR_SQL_FUNCTION(recur_retry) { return change_job(fcinfo, "recur.retry()", retry); }

}  // namespace recur::api
