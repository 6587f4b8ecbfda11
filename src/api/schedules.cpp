// schedule, unschedule, pause, resume, trigger_now and tick.
#include "api/arguments.h"
#include "api/caller.h"
#include "engine/definition.h"
#include "engine/step.h"
#include "pg/role.h"
#include "pg/timetable.h"
#include "store/schedule.h"

namespace recur::api {

using store::Row;
using store::Store;
namespace schedules = store::schedules;

namespace {

// The one of `choices` that the argument spells, in any letter case.
std::string_view checked_choice(const Argument& argument,
                                const std::array<std::string_view, 3>& choices) {
    const std::string_view given =
        pg::text_view(DirectFunctionCall2(btrim, argument.get<Datum>(), pg::text_datum(" \t\r\n")));
    for (const std::string_view choice : choices) {
        if (choice.size() == given.size() &&
            pg_strncasecmp(choice.data(), given.data(), given.size()) == 0) {
            return choice;
        }
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid %s policy \"%.*s\"", argument.name,
                   pg_mbcliplen(given.data(), static_cast<int>(given.size()), NAMEDATALEN),
                   given.data()),
            errhint("Use \"%s\", \"%s\" or \"%s\".", choices[0].data(), choices[1].data(),
                    choices[2].data()));
}

Row read_definition(FunctionCallInfo call) {
    Arguments arguments(call);
    Row wanted(store::Table::schedules);
    WorkArguments work{};
    wanted.set(schedules::name, checked_name(arguments.next("name")));
    wanted.set(schedules::cron, pg::canonical_cron(arguments.next("cron").get<std::string_view>()));
    work.command = arguments.next("command");
    wanted.set(
        schedules::time_zone,
        pg::canonical_zone(arguments.next("time_zone").find<std::string_view>().value_or("UTC")));
    wanted.set(schedules::catch_up,
               checked_choice(arguments.next("catch_up"), {"skip", "backfill", "coalesce"}));
    wanted.set(schedules::max_backfill,
               pg::checked_max_backfill(arguments.next("max_backfill").get<int32>()));
    wanted.set(schedules::overlap, checked_choice(arguments.next("overlap"),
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
    return wanted;
}

// A new command runs with the owner's role attributes, which inheriting alone does not give.
void require_may_become_owner([[maybe_unused]] const Row& schedule) {
#if PG_VERSION_NUM >= 160000
    check_can_set_role(GetUserId(), pg::role_oid(schedule.get(schedules::owner)));
#endif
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
                require_may_become_owner(*schedule);
                engine::redefine(store, *schedule, wanted);
            }
            return *schedule;
        }
    }
}

void warn_if_never_fires(const Row& schedule) {
    if (!schedule.has(schedules::next_fire_at)) {
        ereport(
            WARNING,
            errmsg("schedule \"%s\" will never fire", pg::c_string(schedule.get(schedules::name))),
            errdetail("No date matches \"%s\".", pg::c_string(schedule.get(schedules::cron))),
            errhint("For the last day of a month, write \"extended 0 0 L * *\"."));
    }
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
    store::with_store(
        [&](Store& store) { enqueued = engine::tick(store, now.get<TimestampTz>()); });
    PG_RETURN_INT64(enqueued);
}

}  // namespace recur::api
