// enqueue, cancel, retry and mark_done.
#include "api/caller.h"
#include "api/options.h"
#include "engine/engine.h"
#include "gates/events.h"
#include "gates/key_gate.h"
#include "gates/limit_gate.h"
#include "job/current.h"
#include "job/steps.h"
#include "pg/role.h"
#include "runs/cancel.h"
#include "runs/failure_handlers.h"
#include "runs/resume.h"

namespace recur::api {

using gates::OnDuplicate;
using gates::Store;
using jobs::Row;

namespace {

// Well within what an index entry can hold.
constexpr size_t kLongestUniqueKey = 2000;
constexpr size_t kLongestNote = size_t{64} * 1024;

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
    runs::note_origin(store, job);
    if (!job.has(job::unique_key)) {
        gates::insert_job(store, job);
        return job.get(job::id);
    }
    const int64 id = gates::enqueue_with_key(store, job, policy);
    const int64 current_id = jobs::current::job_id();
    const auto current = current_id != 0 ? jobs::find_job(store, current_id) : std::nullopt;
    if (current && id == current->find(job::run_id).value_or(current->get(job::id))) {
        ereport(WARNING,
                errmsg("nothing was enqueued, because this job itself holds the unique_key"),
                errhint("For a job that runs after this one, give on_duplicate => 'follow'."));
    }
    return id;
}

// A limit may have been dropped since, and another role may have taken its name.
void require_limits_of_steps(Store& store, int64 run_id) {
    store.for_each(step::by_run, {equal(step::run_id, run_id)}, [&](const Row& step) {
        const auto job = store.first(job::by_run, jobs::step_of(step));
        if (const auto name = job ? job->find(job::limit_name) : std::nullopt;
            name && gates::find_limit(store, *name)) {
            const Oid owner = pg::role_oid(job->get(job::owner));
            require_limit(store, name, owner, owner);
        }
        return jobs::Next::go_on;
    });
}

// A run that goes on takes its schedule's present command and owner, and counts against its limits
// again.
void require_right_to_resume(Store& store, const Row& job) {
    require_owner(job);
    const auto schedule_id = job.find(job::schedule_id);
    if (const auto schedule =
            schedule_id ? jobs::find_schedule(store, *schedule_id) : std::nullopt) {
        require_owner(*schedule);
    }
    if (const auto name = job.find(job::limit_name); name && gates::find_limit(store, *name)) {
        require_limit(store, name, pg::role_oid(job.get(job::owner)));
    }
    require_limits_of_steps(store, job.find(job::run_id).value_or(job.get(job::id)));
}

std::string_view describe_marking(std::optional<std::string_view> note) {
    const char* session_user =
        GetUserId() != GetSessionUserId()
            ? psprintf(" (session user %s)", GetUserNameFromId(GetSessionUserId(), false))
            : "";
    return psprintf("%s%s%s%s%s", pg::c_string(jobs::kMarkedDone),
                    GetUserNameFromId(GetUserId(), false), session_user, note ? ": " : "",
                    pg::c_string(note.value_or("")));
}

template <typename Change>
Datum change_job(FunctionCallInfo call, const char* function, Change change) {
    require_writable(function);
    const auto id = Arguments(call)["job_id"].get<int64>();
    bool changed = false;
    engine::with_store([&](Store& store) {
        auto job = jobs::find_job(store, id);
        changed = job && change(store, *job);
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

RECUR_SQL_FUNCTION(recur_cancel) {
    return change_job(fcinfo, "recur.cancel()", [](Store& store, Row& job) {
        return runs::cancel(store, job, require_owner);
    });
}

RECUR_SQL_FUNCTION(recur_retry) {
    return change_job(fcinfo, "recur.retry()", [](Store& store, Row& job) {
        require_right_to_resume(store, job);
        return runs::retry(store, job, require_owner);
    });
}

RECUR_SQL_FUNCTION(recur_mark_done) {
    require_execute_on("retry");
    const std::string_view result =
        describe_marking(checked_text(Arguments(fcinfo)["note"], kLongestNote));
    return change_job(fcinfo, "recur.mark_done()", [&](Store& store, Row& job) {
        require_right_to_resume(store, job);
        return runs::mark_done(store, job, require_owner, result);
    });
}

}  // namespace recur::api
