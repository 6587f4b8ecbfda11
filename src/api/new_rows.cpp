// new_rows and set_bookmark.
#include "api/arguments.h"
#include "api/caller.h"
#include "engine/engine.h"
#include "job/current.h"
#include "new_rows/attempt.h"
#include "new_rows/definition.h"
#include "new_rows/ranges.h"
#include "new_rows/reading.h"
#include "new_rows/source.h"
#include "pg/query.h"
#include "pg/role.h"
#include "pg/user_table.h"
#include "schedules/definition.h"

namespace recur::api {

using gates::Store;
using table::Row;

namespace {

struct Bounds {
    int64 after;
    int64 last;
    Oid owner;
    const char* table;
};

// A run with no range has no rows. A trial has none either, and reads all past the bookmark.
Bounds bounds_of(Store& store, const Row& first) {
    Bounds bounds{0, 0, pg::role_oid(first.get(job::owner)),
                  pg::c_string(first.get(job::new_rows_of))};
    if (jobs::current::is_trial()) {
        const auto schedule = jobs::find_schedule(store, first.get(job::schedule_id));
        bounds.after = schedule ? schedule->find(schedule::bookmark).value_or(0) : PG_INT64_MAX;
        bounds.last = PG_INT64_MAX;
    } else if (const auto range = new_rows::find_range(store, first.get(job::id));
               range && new_rows::is_fixed(*range) && new_rows::is_of_table(*range, first)) {
        bounds.after = range->get(range::after_id);
        bounds.last = range->get(range::last_id);
    }
    return bounds;
}

Bounds require_bounds(Oid table) {
    Bounds bounds{};
    engine::with_store([&](Store& store) {
        const Row job = require_current_job(store, "recur.new_rows()");
        const auto first = new_rows::find_taker(store, job);
        if (!first) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("this job is given no new rows"),
                    errhint("Name the table in new_rows_of, with recur.schedule()."));
        }
        new_rows::before_reading(store, job);
        bounds = bounds_of(store, *first);
        bounds.owner = pg::role_oid(job.get(job::owner));
    });
    if (!OidIsValid(table) || strcmp(pg::qualified_table_name(table), bounds.table) != 0) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("this job is given the new rows of table %s", bounds.table),
                errhint("Call recur.new_rows(NULL::%s).", bounds.table));
    }
    return bounds;
}

void fill(const ReturnSetInfo& result, const char* sql) {
    SPIExecuteOptions options{};
    options.read_only = true;
    options.dest = CreateDestReceiver(DestTuplestore);
    SetTuplestoreDestReceiverParams(options.dest, result.setResult,
                                    result.econtext->ecxt_per_query_memory, false, nullptr,
                                    nullptr);
    SPI_connect();
    SPI_execute_extended(sql, &options);
    SPI_finish();
}

}  // namespace

RECUR_SQL_FUNCTION(recur_new_rows) {
    const Oid row_type = get_fn_expr_argtype(fcinfo->flinfo, 0);
    const Bounds bounds = require_bounds(get_typ_typrelid(row_type));
    InitMaterializedSRF(fcinfo, 0);
    pg::as_role(bounds.owner, [&] {
        const char* sql = new_rows::query_for(row_type);
        if (sql == nullptr) {
            new_rows::raise_problem(
                {psprintf("table %s can no longer give new rows", bounds.table),
                 "It needs one identity or serial column, and its job's owner needs SELECT on it."},
                ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE);
        }
        fill(*castNode(ReturnSetInfo, fcinfo->resultinfo), sql);
    });
    return 0;
}

// Without an index it is called for each row.
RECUR_SQL_FUNCTION(recur_new_rows_bound) {
    struct Known {
        int64 job_id;
        Oid table;
        Bounds bounds;
    };
    FmgrInfo* function = fcinfo->flinfo;
    if (function->fn_extra == nullptr) {
        function->fn_extra = MemoryContextAllocZero(function->fn_mcxt, sizeof(Known));
    }
    Known& known = *static_cast<Known*>(function->fn_extra);
    if (known.job_id == 0 || known.job_id != jobs::current::job_id() ||
        known.table != PG_GETARG_OID(0)) {
        known = {jobs::current::job_id(), PG_GETARG_OID(0), require_bounds(PG_GETARG_OID(0))};
    }
    PG_RETURN_INT64(PG_GETARG_BOOL(1) ? known.bounds.last : known.bounds.after);
}

// It reads the schedule under the caller's row security, and waits for no lock on the table.
RECUR_SQL_FUNCTION(recur_new_rows_problem) {
    // An unlogged sequence has no page on a standby.
    if (RecoveryInProgress()) {
        PG_RETURN_NULL();
    }
    Datum message = 0;
    pg::with_queries([&] {
        const pg::Rows schedule = pg::query(
            "SELECT new_rows_of, recur.role_oid(owner), bookmark FROM recur.schedules "
            "WHERE id OPERATOR(pg_catalog.=) $1",
            {{INT8OID, PG_GETARG_DATUM(0)}});
        const auto table = schedule.value(0);
        const auto owner = schedule.value(1);
        const auto source = table && owner ? new_rows::find_source(pg::text_view(*table),
                                                                   DatumGetObjectId(*owner), false)
                                           : std::nullopt;
        if (const auto problem =
                source ? new_rows::problem_of(*source, schedule.integer(2)) : std::nullopt) {
            message = SPI_datumTransfer(pg::text_datum(problem->message), false, -1);
        }
    });
    fcinfo->isnull = message == 0;
    return message;
}

RECUR_SQL_FUNCTION(recur_set_bookmark) {
    require_writable("recur.set_bookmark()");
    const Arguments arguments(fcinfo);
    const std::string_view name = checked_name(arguments["name"]);
    const auto last_id = arguments["last_id"].get<int64>();
    engine::with_store([&](Store& store) {
        std::optional<Row> schedule;
        // It may be removed or renamed while this waits for its lock.
        while ((schedule = schedules::find_schedule(store, name)) &&
               !(lock_as_owner(store, *schedule) && schedule->get(schedule::name) == name)) {
        }
        if (!schedule) {
            refuse_unknown_schedule(name);
        }
        new_rows::set_bookmark(store, *schedule, last_id);
    });
    PG_RETURN_VOID();
}

}  // namespace recur::api
