// What recur.import_pg_cron() cannot do through recur.schedule(), which takes neither a job for
// another database nor all of pg_cron's text.
#include "api/arguments.h"
#include "api/caller.h"
#include "engine/engine.h"
#include "job/options.h"
#include "pg/role.h"
#include "pg_cron/request.h"
#include "pg_cron/timing.h"
#include "pg_cron/work.h"

namespace recur::pg_cron {
namespace {

using std::string_view;

// Read here, and with the caller's rights: that pg_cron has the job is what allows it its database.
Request read_job(int64 jobid) {
    MemoryContext caller = CurrentMemoryContext;
    SPI_connect();
    SPI_execute("SELECT WHERE recur.pg_cron_table() IS NOT NULL", false, 0);
    if (SPI_processed == 1) {
        SPI_execute(
            psprintf("SELECT command, database, username FROM cron.job WHERE jobid = " INT64_FORMAT,
                     jobid),
            false, 0);
    }
    if (SPI_processed != 1) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("pg_cron has no job " INT64_FORMAT, jobid));
    }
    const auto column = [&](int number) {
        const char* value = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, number);
        return MemoryContextStrdup(caller, value != nullptr ? value : "");
    };
    Request job;
    job.command = column(1);
    job.database = column(2);
    job.username = column(3);
    SPI_finish();
    return job;
}

}  // namespace

RECUR_SQL_FUNCTION(recur_pg_cron_command) {
    const api::Arguments arguments(fcinfo);
    return pg::text_datum(stored_form({arguments["command"].get<string_view>(),
                                       route_to(arguments["database"].get<string_view>())}));
}

RECUR_SQL_FUNCTION(recur_import_pg_cron_job) {
    api::require_writable("recur.import_pg_cron()");
    require_execute("schedule");
    const api::Arguments arguments(fcinfo);
    const Request job = read_job(arguments["jobid"].get<int64>());
    check_values(job);
    const Oid owner = checked_owner(job);
    const string_view database = job.database.value_or("");
    checked_database(database, owner);

    Row wanted = jobs::default_definition();
    wanted.set(schedule::name, api::checked_name(arguments["name"]));
    wanted.set(schedule::owner, pg::role_datum(owner));
    wanted.set(schedule::command, stored_form({job.command.value_or(""), route_to(database)}));
    wanted.set(schedule::payload, api::checked_jsonb(arguments["origin"]));
    wanted.set(schedule::max_attempts, 1);
    bool is_created = false;
    engine::with_store([&](Store& store) {
        set_timing(store, wanted, nullptr, arguments["cron"].get<string_view>());
        is_created = create_schedule(store, wanted);
        if (is_created) {
            warn_about_timing(store, wanted);
        }
    });
    api::warn_if_not_preloaded();
    PG_RETURN_BOOL(is_created);
}

}  // namespace recur::pg_cron
