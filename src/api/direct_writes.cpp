// Changes that do not come through the functions: restoring, and a DBA's own statements.
#include "api/caller.h"
#include "hooks/locks.h"
#include "ipc/on_commit.h"
#include "ipc/queues.h"
#include "jobs/requests.h"
#include "jobs/restore_lock.h"
#include "jobs/runs.h"

namespace recur::api {

using table::Table;

namespace {

// What this transaction may have deleted. The trigger fires before its statement, so that is made
// up for at commit.
struct Losses {
    bool requests = false;
    bool steps = false;
};
Losses losses;

// Only its step releases a job, so it would wait for ever.
void cancel_jobs_without_step(jobs::Store& store) {
    store.for_each(job::step_unfinished, {}, [&](jobs::Row& job) {
        if (!store.first(step::by_run, {same_as(step::run_id, job, job::run_id),
                                        same_as(step::name, job, job::step)})) {
            jobs::cancel(store, job, [](const jobs::Row& /*job*/) {});
        }
        return jobs::Next::go_on;
    });
}

void at_transaction_event(XactEvent event, void* /*unused*/) {
    const Losses lost = std::exchange(losses, {});
    if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) {
        return;
    }
    if (lost.steps) {
        jobs::with_store_if_installed(cancel_jobs_without_step);
    }
    if (lost.requests) {
        jobs::with_store_if_installed(jobs::request_review_of_all);
    }
}

void mend_at_commit(bool& loss) {
    static bool is_registered = false;
    if (!std::exchange(is_registered, true)) {
        RegisterXactCallback(at_transaction_event, nullptr);
    }
    loss = true;
}

}  // namespace

// Fires before each statement that writes to one of the tables, and after each row that logical
// replication applies. The extension's own writes fire no triggers.
RECUR_SQL_FUNCTION(recur_guard_direct_write) {
    if (!CALLED_AS_TRIGGER(fcinfo)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("recur.guard_direct_write() must be called as a trigger"));
    }
    const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
    const Oid table = RelationGetRelid(trigger->tg_relation);
    if (!superuser()) {
        hooks::refuse_direct_access(table);
    }
    ipc::queues::note_unknown_change();
    if (TRIGGER_FIRED_FOR_ROW(trigger->tg_event)) {
        return PointerGetDatum(nullptr);
    }
    if (TRIGGER_FIRED_BY_INSERT(trigger->tg_event)) {
        jobs::begin_restore();
    }
    jobs::with_store([&](jobs::Store& store) {
        const auto is = [&](Table each) { return table == table::catalog::table_oid(each); };
        const bool may_lose_rows = !TRIGGER_FIRED_BY_INSERT(trigger->tg_event);
        if (is(Table::steps) && may_lose_rows) {
            mend_at_commit(losses.steps);
        }
        if (is(Table::requests) && may_lose_rows) {
            mend_at_commit(losses.requests);
        } else if (is(Table::schedules) || is(Table::jobs) || is(Table::limits) ||
                   is(Table::steps)) {
            jobs::request_review_of_all(store);
        }
    });
    ipc::on_commit::wake_scheduler(ipc::kRecheck);
    return PointerGetDatum(nullptr);
}

}  // namespace recur::api
