// The INSTEAD OF triggers of cron.job and cron.job_run_details. A role with EXECUTE could put them
// on a view of its own, so they trust neither the shape of a row nor what it says about its owner.
#include "pg_cron/entry.h"
#include "pg_cron/restore.h"

namespace recur::pg_cron {
namespace {

const TriggerData& checked_trigger(FunctionCallInfo call) {
    const auto* trigger = reinterpret_cast<TriggerData*>(call->context);
    if (!CALLED_AS_TRIGGER(call) || !TRIGGER_FIRED_INSTEAD(trigger->tg_event)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("this function must be called as an INSTEAD OF trigger"));
    }
    return *trigger;
}

Request read_request(const ViewRow& row) {
    const auto port = row.column("nodeport", INT4OID).find<int32>();
    if (port && *port != pg_strtoint32(GetConfigOption("port", false, false))) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot run a job on port %d", *port),
                errhint("Jobs run on this server. Schedule it on that one."));
    }
    return row.request();
}

HeapTuple insert(const ViewRow& row) {
    const auto given = row.column("jobid", INT8OID).find<int64>();
    const int64 id = given && superuser() ? restore::take_job(row)
                                          : add_entry(read_request(row), IfNamed::refuse);
    if (given && *given != id) {
        ereport(NOTICE, errmsg("job " INT64_FORMAT " gets the id " INT64_FORMAT, *given, id),
                errdetail("A job has the id of its schedule."));
    }
    int number = row.number_of("jobid", INT8OID);
    Datum value = Int64GetDatum(id);
    bool is_null = false;
    return heap_modify_tuple_by_cols(row.tuple, row.shape, 1, &number, &value, &is_null);
}

// Passes on only what the statement has changed, so that it undoes no change made meanwhile.
bool update(const ViewRow& old_row, const ViewRow& new_row) {
    const auto id = old_row.column("jobid", INT8OID).get<int64>();
    if (new_row.column("jobid", INT8OID).find<int64>() != id) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("cannot change jobid"),
                errhint("Refer to the job by its name."));
    }
    const Request before = read_request(old_row);
    Request change = read_request(new_row);
    change.drops_jobname = before.jobname && !change.jobname;
    for (const auto field : {&Request::jobname, &Request::schedule, &Request::command,
                             &Request::database, &Request::username, &Request::nodename}) {
        if (change.*field == before.*field) {
            change.*field = std::nullopt;
        }
    }
    if (change.active == before.active) {
        change.active = std::nullopt;
    }
    return change_entry(id, change);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_cron_write_job) {
    const TriggerData& trigger = checked_trigger(fcinfo);
    const ViewRow row{RelationGetDescr(trigger.tg_relation), trigger.tg_trigtuple};
    if (TRIGGER_FIRED_BY_INSERT(trigger.tg_event)) {
        return PointerGetDatum(insert(row));
    }
    if (TRIGGER_FIRED_BY_UPDATE(trigger.tg_event)) {
        const bool found = update(row, {row.shape, trigger.tg_newtuple});
        return PointerGetDatum(found ? trigger.tg_newtuple : nullptr);
    }
    const bool found = remove_entry(row.column("jobid", INT8OID).get<int64>());
    return PointerGetDatum(found ? row.tuple : nullptr);
}

RECUR_SQL_FUNCTION(recur_cron_delete_run) {
    const TriggerData& trigger = checked_trigger(fcinfo);
    const ViewRow row{RelationGetDescr(trigger.tg_relation), trigger.tg_trigtuple};
    if (TRIGGER_FIRED_BY_INSERT(trigger.tg_event) && superuser() &&
        !row.column("runid", INT8OID).given.isnull) {
        restore::take_run(row);
        return PointerGetDatum(row.tuple);
    }
    if (!TRIGGER_FIRED_BY_DELETE(trigger.tg_event)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("the rows of cron.job_run_details can only be read or deleted"),
                errhint("Keep runs of your own in another table."));
    }
    const bool found = remove_run(row.column("runid", INT8OID).get<int64>());
    return PointerGetDatum(found ? row.tuple : nullptr);
}

}  // namespace recur::pg_cron
