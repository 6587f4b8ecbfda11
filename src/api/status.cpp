// The few facts that recur.status and recur.health() cannot get in SQL.
#include "ipc/pool.h"
#include "pg/clock.h"
#include "pg/text.h"
#include "pg/timetable.h"
#include "pg/worker_slots.h"

namespace recur::api {
namespace {

constexpr Duration kShortageMemory = 60s;

bool is_short_of_slots(const ipc::Pool& pool) {
    // The launcher needs a slot too, and starts only when recovery has ended.
    if (pool.launcher == nullptr) {
        return !RecoveryInProgress();
    }
    const WallTime now = pg::now();
    return (pool.ran_short_at > now - kShortageMemory && pool.ran_short_at <= now) ||
           pg::count_background_workers([](pid_t /*pid*/) { return true; }) >= max_worker_processes;
}

}  // namespace

RECUR_SQL_FUNCTION(recur_short_of_slots) {
    if (ipc::pool == nullptr) {
        PG_RETURN_NULL();
    }
    bool is_short = false;
    ipc::with_pool_locked([&](const ipc::Pool& pool) { is_short = is_short_of_slots(pool); });
    PG_RETURN_BOOL(is_short);
}

RECUR_SQL_FUNCTION(recur_can_plan) {
    PG_RETURN_BOOL(
        pg::find_timetable(pg::text_view(PG_GETARG_DATUM(0)), pg::text_view(PG_GETARG_DATUM(1)))
            .has_value());
}

// Not AT TIME ZONE, which gives no abbreviation and takes "CET" for a fixed offset.
RECUR_SQL_FUNCTION(recur_local_time) {
    const TimestampTz instant = PG_GETARG_TIMESTAMPTZ(0);
    pg_tz* zone = pg_tzset(TextDatumGetCString(PG_GETARG_DATUM(1)));
    pg_tm local{};
    fsec_t fraction = 0;
    int offset = 0;
    const char* abbreviation = nullptr;
    if (zone == nullptr || TIMESTAMP_NOT_FINITE(instant) ||
        timestamp2tm(instant, &offset, &local, &fraction, &abbreviation, zone) != 0 ||
        abbreviation == nullptr) {
        PG_RETURN_NULL();
    }
    const char* seconds = local.tm_sec != 0 ? psprintf(":%02d", local.tm_sec) : "";
    return pg::text_datum(psprintf("%04d-%02d-%02d %02d:%02d%s %s", local.tm_year, local.tm_mon,
                                   local.tm_mday, local.tm_hour, local.tm_min, seconds,
                                   abbreviation));
}

}  // namespace recur::api
