#include "api/options.h"

#include "api/caller.h"
#include "gates/limit_gate.h"
#include "gates/limit_use.h"
#include "pg/array.h"
#include "pg/handler.h"
#include "pg/payload_check.h"
#include "pg/queue_service.h"
#include "pg/role.h"
#include "pg/search_path.h"
#include "pg/zone.h"

namespace recur::api {

using jobs::Check;
using jobs::Option;
using jobs::Row;
using table::to_datum;

namespace {

constexpr size_t kLongestHandler = 1024;
constexpr int kMostAwaited = 100;

// With a limit's name and a queue's, it must fit an index entry.
constexpr size_t kLongestLimitKey = 1000;

pg::Handler checked_handler(const Argument& argument) {
    return pg::resolve_handler(pg::c_string(*checked_text(argument, kLongestHandler)));
}

const char* checked_failure_handler(const Argument& argument) {
    const pg::Handler handler = checked_handler(argument);
    if (handler.argument_type != JSONBOID) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must name a handler that takes jsonb", argument.name),
                errhint("Its payload says which job failed, and why."));
    }
    return pg::qualified_name(handler);
}

// Each once, and in order, so that equal lists are stored alike.
Datum checked_names(const Argument& argument) {
    if (pg::count_elements(argument.given.value) > kMostAwaited) {
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("%s names more than %d schedules", argument.name, kMostAwaited),
            errhint(
                "Have a schedule that does nothing come after some of them, and name that one."));
    }
    std::array<std::string_view, kMostAwaited> names;
    auto* last = names.data();
    pg::for_each_element(argument.given.value, [&](NullableDatum name) {
        *last++ = checked_name({psprintf("an element of %s", argument.name), name});
    });
    std::sort(names.data(), last);
    ArrayBuildState* array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    std::for_each(names.data(), std::unique(names.data(), last), [&](std::string_view name) {
        accumArrayResult(array, to_datum(name), false, TEXTOID, CurrentMemoryContext);
    });
    return makeArrayResult(array, CurrentMemoryContext);
}

// An empty key, or list of names, is the same as none.
bool stands_for_none(const Option& option, Datum value) {
    return (option.check == Check::key && pg::text_view(value).empty()) ||
           (option.check == Check::names && pg::count_elements(value) == 0);
}

Datum checked_value(const Option& option, const Argument& argument) {
    const auto text = [](std::string_view value) { return to_datum(value); };
    switch (option.check) {
        case Check::none:
            break;
        case Check::zone:
            return text(pg::canonical_zone(argument.get<std::string_view>()));
        case Check::choice:
            return text(option.choices[pg::checked_choice(
                argument.name, argument.get<std::string_view>(), option.choices)]);
        case Check::count:
            return to_datum(checked_count(argument, 1, option.most));
        case Check::max_backfill:
            return to_datum(pg::checked_max_backfill(argument.get<int32>()));
        case Check::duration:
            return to_datum(checked_interval(argument));
        case Check::delay:
            return to_datum(checked_interval(argument, 0s));
        case Check::instant:
            return to_datum(*checked_instant(argument));
        case Check::name:
            return text(checked_name(argument));
        case Check::key:
            return text(*checked_text(argument, kLongestLimitKey));
        case Check::command:
            return text(checked_command(argument));
        case Check::handler:
            return text(pg::qualified_name(checked_handler(argument)));
        case Check::failure_handler:
            return text(checked_failure_handler(argument));
        case Check::names:
            return checked_names(argument);
        case Check::payload:
            return *checked_jsonb(argument);
    }
    return argument.given.value;
}

[[noreturn]] void refuse_kinds_of_work() {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("exactly one of command, handler and queue must be given"),
            errhint("Give command for SQL text, handler for a function or procedure, or queue for "
                    "workers outside the server."));
}

template <typename Test>
int count_kinds_of_work(Test is_set) {
    return static_cast<int>(
        std::count_if(jobs::kOptions.begin(), jobs::kOptions.end(), [&](const Option& option) {
            return option.purpose == jobs::Purpose::work && is_set(option);
        }));
}

}  // namespace

void read_options(const Arguments& arguments, Row& definition, const table::AnyColumn* except) {
    const int kinds = count_kinds_of_work(
        [&](const Option& option) { return !arguments[option.name()].given.isnull; });
    if (kinds > 1) {
        refuse_kinds_of_work();
    }
    for (const Option& option : jobs::kOptions) {
        const Argument argument = arguments[option.name()];
        if (!argument.given.isnull && option.column != except) {
            const Datum value = checked_value(option, argument);
            definition.set_datum(*option.column, {value, stands_for_none(option, value)});
        } else if (option.purpose == jobs::Purpose::work && kinds == 1) {
            definition.set_datum(*option.column, argument.given);
        }
    }
    if (kinds == 1) {
        definition.set(schedule::search_path, definition.has(schedule::command)
                                                  ? pg::search_path::of_caller()
                                                  : std::nullopt);
    }
}

void check_options(const Row& definition) {
    if (definition.get(schedule::overlap) == jobs::overlap::forbid &&
        definition.get(schedule::catch_up) == "backfill") {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("overlap \"forbid\" cannot be combined with catch_up \"backfill\""),
                errdetail("One drops occurrences that the other promises to run."),
                errhint("Use overlap => 'wait' to run them all, one at a time."));
    }
    if (count_kinds_of_work([&](const Option& option) { return definition.has(*option.column); }) !=
        1) {
        refuse_kinds_of_work();
    }
    if (definition.has(schedule::limit_key) && !definition.has(schedule::limit_name)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("limit_key needs a limit_name"),
                errhint("Create a limit with recur.set_limit(), and give its name."));
    }
}

Datum check_payload(const Row& definition, Datum payload, Oid owner) {
    if (const auto queue = definition.find(schedule::queue)) {
        pg::check_served_queue(*queue, owner);
    }
    if (!definition.has(schedule::handler)) {
        return payload;
    }
    const pg::Handler handler =
        pg::resolve_handler(pg::c_string(definition.get(schedule::handler)));
    pg::check_payload_keys(handler, payload);
    const auto check = [&] {
        pg::check_payload_values(handler, payload);
        payload = pg::checked_by_handler(handler, payload);
    };
    if (owner == GetUserId()) {
        check();
    } else if (!pg::find_lockout(owner) && pg::may_become(GetUserId(), owner)) {
        pg::as_role(owner, check);
    }
    return payload;
}

void require_limit(gates::Store& store, std::optional<std::string_view> name, Oid owner,
                   Oid caller) {
    if (!name) {
        return;
    }
    // Before the lock too, so that nobody can hold up the removal of another's limit.
    for (const bool is_locked : {false, true}) {
        const auto limit =
            is_locked ? gates::hold_limit(store, *name) : gates::find_limit(store, *name);
        if (!limit) {
            ereport(
                ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("limit \"%s\" does not exist", pg::c_string(*name)),
                errhint(
                    "Create it with recur.set_limit(). Names match exactly; see recur.limits."));
        }
        const Oid limit_owner = pg::role_oid(limit->get(limit::owner));
        if (!has_privs_of_role(owner, limit_owner) && !has_privs_of_role(caller, limit_owner)) {
            ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("limit \"%s\" belongs to %s", pg::c_string(*name),
                           describe_owner(limit->get(limit::owner), limit->table)),
                    errhint("Using a limit takes its owner's privileges."));
        }
    }
}

}  // namespace recur::api
