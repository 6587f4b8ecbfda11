// schedule, unschedule, pause, resume, trigger_now and tick.
#include "api/arguments.h"
#include "api/caller.h"
#include "jobs/schedule.h"
#include "pg/excerpt.h"
#include "pg/policy.h"
#include "pg/role.h"
#include "pg/timetable.h"
#include "schedules/definition.h"
#include "schedules/step.h"
#include "timetable/parse.h"

namespace recur::api {

using store::Row;
using store::Store;
namespace schedules = store::schedules;

namespace {

std::string_view checked_policy(const Argument& argument, const pg::Choices& choices) {
    return choices[pg::checked_choice(argument.name, argument.get<std::string_view>(), choices)];
}

// pg_cron also has a schedule(cron, command), with no name.
std::string_view checked_cron(const Argument& argument, std::string_view name) {
    const auto cron = argument.get<std::string_view>();
    if (timetable::parse(name).ok() && !timetable::parse(cron).ok()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid cron expression \"%s\"", pg::excerpt(cron)),
                errhint("The name comes first: recur.schedule(name, cron, command)."));
    }
    return pg::canonical_cron(cron);
}

// Whose job it will be: a schedule that exists keeps its owner.
Oid owner_to_be(std::string_view name) {
    Oid owner = GetUserId();
    store::with_store([&](Store& store) {
        if (const auto schedule = store::find_schedule(store, name)) {
            require_owner(*schedule);
            owner = pg::role_oid(schedule->get(schedules::owner));
        }
    });
    return owner;
}

Row read_definition(FunctionCallInfo call) {
    Arguments arguments(call);
    Row wanted(store::Table::schedules);
    WorkArguments work{};
    wanted.set(schedules::name, checked_name(arguments.next("name")));
    wanted.set(schedules::cron, checked_cron(arguments.next("cron"), wanted.get(schedules::name)));
    work.command = arguments.next("command");
    wanted.set(
        schedules::time_zone,
        pg::canonical_zone(arguments.next("time_zone").find<std::string_view>().value_or("UTC")));
    wanted.set(schedules::catch_up,
               checked_policy(arguments.next("catch_up"), pg::kCatchUpChoices));
    wanted.set(schedules::max_backfill,
               pg::checked_max_backfill(arguments.next("max_backfill").get<int32>()));
    wanted.set(schedules::overlap, checked_policy(arguments.next("overlap"),
                                                  {store::overlap::wait, store::overlap::forbid,
                                                   store::overlap::allow}));
    work.handler = arguments.next("handler");
    work.payload = arguments.next("payload");
    work.max_attempts = arguments.next("max_attempts");
    work.retry_delay = arguments.next("retry_delay");
    work.timeout = arguments.next("timeout");
    wanted.set(schedules::expires_after, checked_duration(arguments.next("expires_after")));
    wanted.set(schedules::starts_at, checked_instant(arguments.next("starts_at")));
    work.queue = arguments.next("queue");

    if (wanted.get(schedules::overlap) == store::overlap::forbid &&
        wanted.get(schedules::catch_up) == "backfill") {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("overlap \"forbid\" cannot be combined with catch_up \"backfill\""),
                errdetail("One drops occurrences that the other promises to run."),
                errhint("Use overlap => 'wait' to run them all, one at a time."));
    }
    set_work(wanted, schedules::work, work);
    if (wanted.has(schedules::handler)) {
        check_payload_values(wanted, schedules::work, owner_to_be(wanted.get(schedules::name)));
    }
    return wanted;
}

Row upsert(Store& store, Row& wanted) {
    for (;;) {
        auto schedule = store::find_schedule(store, wanted.get(schedules::name));
        if (!schedule) {
            pg::require_login(GetUserId());
            if (engine::create(store, wanted, GetUserId())) {
                return wanted;
            }
            continue;
        }
        require_owner(*schedule);
        if (engine::is_defined_as(store, *schedule, wanted)) {
            return *schedule;
        }
        if (lock_as_owner(store, *schedule)) {
            if (!engine::is_defined_as(store, *schedule, wanted)) {
                // A new command gets the owner's attributes, which inheriting alone does not give.
                pg::require_may_become(pg::role_oid(schedule->get(schedules::owner)));
                engine::redefine(store, *schedule, wanted);
            }
            return *schedule;
        }
    }
}

void warn_if_never_fires(const Row& schedule) {
    if (schedule.has(schedules::next_fire_at)) {
        return;
    }
    const auto timetable =
        pg::find_timetable(schedule.get(schedules::cron), schedule.get(schedules::time_zone));
    const bool starts_too_late = timetable && pg::next_after(*timetable, pg::now());
    ereport(WARNING,
            errmsg("schedule \"%s\" will never fire", pg::c_string(schedule.get(schedules::name))),
            starts_too_late
                ? errdetail("It has no occurrence between starts_at and the year 9999.")
                : errdetail("No date matches \"%s\".", pg::c_string(schedule.get(schedules::cron))),
            starts_too_late
                ? errhint("Check the year of starts_at.")
                : errhint("For the last day of a month, write \"extended 0 0 L * *\"."));
}

// Calls `change` with the schedule that the first argument names, locked. False if there is none.
template <typename Change>
bool with_named_schedule(FunctionCallInfo call, const char* function, Change change) {
    require_writable(function);
    const auto name = checked_name(Arguments(call).next("name"));
    bool found = false;
    store::with_store([&](Store& store) {
        std::optional<Row> schedule;
        while ((schedule = store::find_schedule(store, name)) && !lock_as_owner(store, *schedule)) {
        }
        found = schedule.has_value();
        if (found) {
            change(store, *schedule);
        }
    });
    return found;
}

template <typename Result>
Datum change_existing(FunctionCallInfo call, const char* function, Result (*change)(Store&, Row&)) {
    Result result{};
    if (!with_named_schedule(call, function, [&](Store& store, Row& schedule) {
            result = change(store, schedule);
        })) {
        ereport(
            ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("schedule \"%s\" does not exist", TextDatumGetCString(call->args[0].value)),
            errhint("Names match exactly, letter case and spaces included. See recur.schedules."));
    }
    return store::to_datum(result);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_schedule) {
    require_writable("recur.schedule()");
    Row wanted = read_definition(fcinfo);
    int64 id = 0;
    store::with_store([&](Store& store) {
        const Row schedule = upsert(store, wanted);
        id = schedule.get(schedules::id);
        warn_if_never_fires(schedule);
    });
    pg::warn_about_wide_steps(wanted.get(schedules::cron));
    warn_if_not_preloaded();
    PG_RETURN_INT64(id);
}

// For the dry run of recur.import_pg_cron().
RECUR_SQL_FUNCTION(recur_can_create) {
    Arguments arguments(fcinfo);
    const std::string_view name = checked_name(arguments.next("name"));
    checked_command(arguments.next("command"));
    bool is_free = false;
    store::with_store([&](Store& store) { is_free = !store::find_schedule(store, name); });
    PG_RETURN_BOOL(is_free);
}

RECUR_SQL_FUNCTION(recur_unschedule) {
    PG_RETURN_BOOL(with_named_schedule(fcinfo, "recur.unschedule()", engine::unschedule));
}

RECUR_SQL_FUNCTION(recur_pause) { return change_existing(fcinfo, "recur.pause()", engine::pause); }

RECUR_SQL_FUNCTION(recur_resume) {
    return change_existing(fcinfo, "recur.resume()", engine::resume);
}

RECUR_SQL_FUNCTION(recur_trigger_now) {
    return change_existing(fcinfo, "recur.trigger_now()", engine::trigger_now);
}

RECUR_SQL_FUNCTION(recur_tick) {
    if (!superuser()) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be superuser to call recur.tick()"),
                errhint("Use recur.trigger_now() to run one of your schedules."));
    }
    require_writable("recur.tick()");
    const Argument now = Arguments(fcinfo).next("now");
    checked_instant(now);
    int64 enqueued = 0;
    store::with_store([&](Store& store) { enqueued = engine::tick(store, now.get<WallTime>()); });
    PG_RETURN_INT64(enqueued);
}

}  // namespace recur::api
