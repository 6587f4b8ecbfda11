// enqueue, cancel, retry and current_job.
#include "api/arguments.h"
#include "api/caller.h"
#include "ipc/own_slot.h"
#include "jobs/job.h"
#include "jobs/requests.h"
#include "pg/role.h"

namespace recur::api {

using store::is;
using store::Row;
using store::Store;
namespace jobs = store::jobs;
namespace state = store::state;

namespace {

// Well within what an index entry can hold.
constexpr size_t kLongestUniqueKey = 2000;

bool is_in_executor(const Row& job) { return is(job, state::running) && !job.has(jobs::queue); }

bool cancel(Store& store, Row& job) {
    require_owner(job);
    if (store::is_finished(job)) {
        return false;
    }
    // A job that an executor is running is not locked: its commit would wait for the caller's.
    if (!is_in_executor(job) && (!lock_as_owner(store, job) || store::is_finished(job))) {
        return false;
    }
    if (!is_in_executor(job)) {
        store::end_job(store, job, state::cancelled);
        return true;
    }
    if (store::cancel_is_requested(store, job.get(jobs::id))) {
        return false;
    }
    store::request_cancel(store, job.get(jobs::id));
    return true;
}

bool retry(Store& store, Row& job) {
    const auto can_retry = [&] { return store::is_finished(job) && !is(job, state::succeeded); };
    require_owner(job);
    if (!can_retry() || !lock_as_owner(store, job) || !can_retry()) {
        return false;
    }
    store::revive(store, job);
    return true;
}

Datum change_job(FunctionCallInfo call, const char* function, bool (*change)(Store&, Row&)) {
    require_writable(function);
    const auto id = Arguments(call).next("job_id").get<int64>();
    bool changed = false;
    store::with_store([&](Store& store) {
        auto job = store::find_job(store, id);
        changed = job && change(store, *job);
    });
    return BoolGetDatum(changed);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_enqueue) {
    require_writable("recur.enqueue()");
    Arguments arguments(fcinfo);
    WorkArguments work{};
    work.command = arguments.next("command");
    const auto run_at = checked_instant(arguments.next("run_at"));
    work.handler = arguments.next("handler");
    work.payload = arguments.next("payload");
    work.max_attempts = arguments.next("max_attempts");
    work.retry_delay = arguments.next("retry_delay");
    work.timeout = arguments.next("timeout");
    const auto unique_key = checked_text(arguments.next("unique_key"), kLongestUniqueKey);
    work.queue = arguments.next("queue");

    Row job = store::new_job(pg::role_datum(GetUserId()), run_at.value_or(pg::transaction_start()));
    job.set(jobs::unique_key, unique_key);
    set_work(job, jobs::work, work);
    if (job.has(jobs::handler)) {
        check_payload_values(job, jobs::work, GetUserId());
    }
    pg::require_login(GetUserId());

    int64 id = 0;
    store::with_store([&](Store& store) { id = store::insert_job(store, job); });
    warn_if_not_preloaded();
    PG_RETURN_INT64(id);
}

RECUR_SQL_FUNCTION(recur_cancel) { return change_job(fcinfo, "recur.cancel()", cancel); }

RECUR_SQL_FUNCTION(recur_retry) { return change_job(fcinfo, "recur.retry()", retry); }

RECUR_SQL_FUNCTION(recur_current_job) {
    std::optional<Datum> result;
    if (const int64 id = ipc::own_slot::running_job()) {
        store::with_store([&](Store& store) {
            if (const auto job = store::find_job(store, id)) {
                result = store.as_composite(*job);
            }
        });
    }
    fcinfo->isnull = !result;
    return result.value_or(0);
}

}  // namespace recur::api
