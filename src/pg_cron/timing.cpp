#include "pg_cron/timing.h"

#include "engine/engine.h"
#include "ipc/pool.h"
#include "pg_cron/request.h"
#include "pg_cron/settings.h"
#include "schedules/definition.h"
#include "schedules/repeats.h"
#include "schedules/timing_checks.h"

namespace recur::pg_cron {
namespace {

// As recur.translate_pg_cron() gives it.
constexpr std::string_view kAtReboot = "DTSTART:19700101T000000Z RRULE:FREQ=DAILY;COUNT=1";

bool is_for_reboot(const Row& schedule) {
    return schedule.get(schedule::cron) == kAtReboot && origin_of(schedule);
}

}  // namespace

std::string_view translated(std::string_view schedule) {
    const Datum result =
        OidFunctionCall2Coll(function_in_recur("translate_pg_cron"), C_COLLATION_OID,
                             pg::text_datum(schedule), BoolGetDatum(matches_both_days()));
    bool is_null = false;
    const Datum cron = GetAttributeByName(DatumGetHeapTupleHeader(result), "cron", &is_null);
    if (is_null) {
        elog(ERROR, "recur.translate_pg_cron() gave no text");
    }
    return pg::text_view(cron);
}

void set_timing(Store& store, Row& wanted, const Row* existing, std::string_view cron) {
    wanted.set(schedule::cron, cron);
    wanted.set(schedule::time_zone, time_zone());
    schedules::check_timing(store, wanted, existing);
}

void await_next_start(Row& schedule, const Row& wanted) {
    if (is_for_reboot(wanted)) {
        schedule.set(schedule::last_due_at,
                     std::max(pg::now(), schedule.find(schedule::last_due_at).value_or(kLongAgo)));
    }
}

bool create_schedule(Store& store, Row& wanted) {
    if (!schedules::create(store, wanted)) {
        return false;
    }
    // Not before, since a new schedule takes last_due_at from a removed namesake.
    auto schedule =
        is_for_reboot(wanted) ? jobs::find_schedule(store, wanted.get(schedule::id)) : std::nullopt;
    if (schedule && store.lock(*schedule, Wait::yes) == Lock::taken) {
        await_next_start(*schedule, wanted);
        store.update(*schedule);
    }
    return true;
}

void warn_about_timing(Store& store, const Row& schedule) {
    if (!is_for_reboot(schedule)) {
        schedules::warn_about_timing(store, schedule);
    }
}

void fire_reboot_jobs() {
    if (!OidIsValid(get_extension_oid("pg_recur_cron", true)) &&
        !OidIsValid(get_extension_oid("pg_cron", true))) {
        return;
    }
    WallTime started_at{};
    ipc::with_pool_locked([&](const ipc::Pool& locked) { started_at = locked.started_at; });
    const auto is_due = [&](const Row& each) {
        return is_for_reboot(each) &&
               each.find(schedule::last_due_at).value_or(kLongAgo) < started_at;
    };
    engine::with_store([&](Store& store) {
        store.for_each(schedule::by_id, {}, [&](Row& schedule) {
            // A worker waits for nobody's lock. The database's next scheduler looks again.
            if (is_due(schedule) && store.lock(schedule, Wait::no) == Lock::taken &&
                is_due(schedule)) {
                schedule.set(schedule::last_due_at, std::max(pg::now(), started_at));
                store.update(schedule);
                if (!schedule.get(schedule::paused)) {
                    schedules::trigger_now(store, schedule);
                }
            }
            return Next::go_on;
        });
    });
}

}  // namespace recur::pg_cron
