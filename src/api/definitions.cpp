// schedule and alter_schedule.
#include "api/caller.h"
#include "api/options.h"
#include "api/two_readings.h"
#include "engine/engine.h"
#include "new_rows/definition.h"
#include "new_rows/renames.h"
#include "pg/array.h"
#include "pg/excerpt.h"
#include "pg/role.h"
#include "schedules/definition.h"
#include "timetable/text.h"

namespace recur::api {

using gates::Store;
using jobs::kOptions;
using jobs::Option;
using jobs::Row;

namespace {

Oid owner_of(const Row& schedule) { return pg::role_oid(schedule.get(schedule::owner)); }

std::optional<Row> find_own_schedule(std::string_view name) {
    std::optional<Row> schedule;
    engine::with_store([&](Store& store) {
        // Toasted values may be gone by the time that they are compared.
        if ((schedule = schedules::find_schedule(store, name))) {
            require_owner(*schedule);
            store.detoast(*schedule);
        }
    });
    return schedule;
}

void require_free_name(Store& store, const Row& wanted) {
    if (store.wait_for_writer(schedule::by_name, {same_as(schedule::name, wanted)}) &&
        schedules::find_schedule(store, wanted.get(schedule::name))) {
        ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("schedule \"%s\" already exists", pg::c_string(wanted.get(schedule::name))),
                errhint("Choose another name, or unschedule that one first."));
    }
}

void redefine(Store& store, Row& schedule, const Row& wanted) {
    // A new command gets the owner's attributes, which inheriting alone does not give.
    if (OidIsValid(owner_of(schedule)) || !superuser()) {
        pg::require_may_become(owner_of(schedule));
    }
    if (!same_value(schedule::owner, schedule, wanted)) {
        pg::require_may_become(owner_of(wanted));
        pg::require_login(owner_of(wanted));
    }
    if (!same_value(schedule::name, schedule, wanted)) {
        require_free_name(store, wanted);
    }
    require_limit(store, wanted.find(schedule::limit_name), owner_of(wanted));
    schedules::redefine(store, schedule, wanted);
    new_rows::after_change(store, schedule);
}

// `wanted` has been worked out from `seen`, or from there being no schedule. Nothing if that no
// longer holds. Otherwise the schedule as it now is.
std::optional<Row> store_definition(Store& store, const std::optional<Row>& seen, Row& wanted,
                                    WhenClosedIs when_closed) {
    const std::string_view typed = wanted.get(schedule::cron);
    schedules::check_timing(store, wanted, seen ? &*seen : nullptr);
    refuse_two_readings(store, wanted, seen ? &*seen : nullptr, typed, when_closed);
    if (!seen) {
        pg::require_login(GetUserId());
        require_limit(store, wanted.find(schedule::limit_name), GetUserId());
        return schedules::create(store, wanted) ? std::optional(wanted) : std::nullopt;
    }
    if (schedules::is_defined_as(*seen, wanted)) {
        return seen;
    }
    auto schedule = jobs::find_schedule(store, seen->get(schedule::id));
    if (!schedule || !lock_as_owner(store, *schedule) ||
        !schedules::is_defined_as(*schedule, *seen)) {
        return std::nullopt;
    }
    redefine(store, *schedule, wanted);
    return schedule;
}

// Checking a payload runs the user's code, so it is done with no lock held, and again if the
// schedule has changed meanwhile. `define` makes the wanted definition from the existing one.
template <typename Define, typename OnStored>
Datum define_schedule(std::string_view name, WhenClosedIs when_closed, Define define,
                      OnStored on_stored) {
    for (std::optional<Row> stored;;) {
        CHECK_FOR_INTERRUPTS();
        const auto seen = find_own_schedule(name);
        Row wanted = define(seen);
        check_options(wanted);
        new_rows::check_definition(wanted, seen ? &*seen : nullptr);
        if (!seen || !same_value(schedule::handler, wanted, *seen) ||
            !same_value(schedule::queue, wanted, *seen) ||
            !same_value(schedule::payload, wanted, *seen) ||
            !same_value(schedule::owner, wanted, *seen)) {
            wanted.set(schedule::payload,
                       check_payload(wanted, wanted.get(schedule::payload), owner_of(wanted)));
        }
        engine::with_store([&](Store& store) {
            new_rows::keep_bookmark_of_renamed(store, wanted, seen ? &*seen : nullptr);
            if ((stored = store_definition(store, seen, wanted, when_closed))) {
                on_stored(store, seen, *stored);
            }
        });
        if (stored) {
            warn_if_not_preloaded();
            return Int64GetDatum(stored->get(schedule::id));
        }
    }
}

void report_reset_options(const Row& before, const Row& after) {
    StringInfoData names;
    initStringInfo(&names);
    for (const Option& option : kOptions) {
        const table::AnyColumn& column = *option.column;
        if (option.purpose != jobs::Purpose::work && option.purpose != jobs::Purpose::context &&
            !same_value(column, before, after) &&
            same_value(column, after.datum(column), jobs::default_of(option))) {
            appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "", option.name());
        }
    }
    if (names.len > 0) {
        ereport(NOTICE,
                errmsg("schedule \"%s\" is reset to the default for: %s",
                       pg::c_string(after.get(schedule::name)), names.data),
                errhint("recur.schedule() takes the whole definition. To change a part of it, use "
                        "recur.alter_schedule()."));
    }
}

void reset_option(const Arguments& arguments, std::string_view name, Row& definition) {
    const Option* option = std::find_if(kOptions.begin(), kOptions.end(), [&](const Option& each) {
        return timetable::same_word(timetable::trim(name), each.name());
    });
    if (option == kOptions.end() || option->column == &schedule::cron) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("cannot reset \"%s\"", pg::excerpt(name)),
            errhint("Name an argument of recur.schedule() that has a default, such as timeout."));
    }
    if (!arguments[option->name()].given.isnull) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is both given and reset", option->name()),
                errhint("Leave out one of the two."));
    }
    definition.set_datum(*option->column, jobs::default_of(*option));
}

}  // namespace

RECUR_SQL_FUNCTION(recur_schedule) {
    require_writable("recur.schedule()");
    const Arguments arguments(fcinfo);
    Row given = jobs::default_definition();
    given.set(schedule::name, checked_name(arguments["name"]));
    given.set(schedule::cron, arguments["cron"].get<std::string_view>());
    schedules::refuse_swapped_arguments(given);
    read_options(arguments, given);
    return define_schedule(
        given.get(schedule::name),
        arguments["when_closed"].given.isnull ? WhenClosedIs::left_out : WhenClosedIs::given,
        [&](const std::optional<Row>& existing) {
            if (existing) {
                require_own_name(*existing);
            }
            Row wanted = given;
            wanted.set(schedule::owner,
                       existing ? existing->get(schedule::owner) : pg::role_datum(GetUserId()));
            return wanted;
        },
        [](Store& store, const std::optional<Row>& before, const Row& schedule) {
            if (before) {
                report_reset_options(*before, schedule);
            }
            schedules::warn_about_timing(store, schedule);
        });
}

RECUR_SQL_FUNCTION(recur_alter_schedule) {
    require_writable("recur.alter_schedule()");
    const Arguments arguments(fcinfo);
    const std::string_view name = checked_name(arguments["name"]);
    return define_schedule(
        name, arguments["when_closed"].given.isnull ? WhenClosedIs::kept : WhenClosedIs::given,
        [&](const std::optional<Row>& existing) {
            if (!existing) {
                refuse_unknown_schedule(name);
            }
            Row wanted = *existing;
            if (const auto reset = arguments["reset"].find<Datum>()) {
                pg::for_each_element(*reset, [&](NullableDatum element) {
                    reset_option(arguments,
                                 Argument{"an element of reset", element}.get<std::string_view>(),
                                 wanted);
                });
            }
            read_options(arguments, wanted);
            if (!arguments["new_name"].given.isnull) {
                wanted.set(schedule::name, checked_name(arguments["new_name"]));
            }
            if (const auto owner = arguments["owner"].find<std::string_view>()) {
                wanted.set(schedule::owner,
                           pg::role_datum(get_role_oid(pg::c_string(*owner), false)));
            }
            return wanted;
        },
        [](Store& store, const std::optional<Row>& before, const Row& schedule) {
            if (!same_value(schedule::cron, *before, schedule) ||
                !same_value(schedule::next_fire_at, *before, schedule)) {
                schedules::warn_about_timing(store, schedule);
            }
        });
}

// For the dry run of recur.import_pg_cron().
RECUR_SQL_FUNCTION(recur_can_create) {
    const Arguments arguments(fcinfo);
    const std::string_view name = checked_name(arguments["name"]);
    checked_command(arguments["command"]);
    bool is_free = false;
    engine::with_store([&](Store& store) { is_free = !schedules::find_schedule(store, name); });
    PG_RETURN_BOOL(is_free);
}

}  // namespace recur::api
