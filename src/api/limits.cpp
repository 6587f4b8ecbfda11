// set_limit and drop_limit.
#include "api/arguments.h"
#include "api/caller.h"
#include "engine/engine.h"
#include "gates/limit_gate.h"
#include "gates/limit_use.h"
#include "gates/requests.h"
#include "gates/reviews.h"
#include "pg/role.h"

namespace recur::api {

using gates::Store;
using jobs::Row;
using jobs::Table;

namespace {

constexpr std::array<table::AnyColumn, 3> kSettings{limit::max_running, limit::rate, limit::per};

Row read_limit(const Arguments& arguments) {
    const auto count = [&](const char* name, int32 least) {
        const Argument argument = arguments[name];
        return argument.given.isnull ? std::nullopt : std::optional(checked_count(argument, least));
    };
    Row wanted(Table::limits);
    wanted.set(limit::name, checked_name(arguments["name"]));
    wanted.set(limit::owner, pg::role_datum(GetUserId()));
    wanted.set(limit::max_running, count("max_running", 0));
    wanted.set(limit::rate, count("rate", 1));
    if (arguments["per"].given.isnull) {
        wanted.set_datum(limit::per, table::parse_value(limit::per, "1 second"));
    } else {
        wanted.set(limit::per, checked_interval(arguments["per"]));
    }
    return wanted;
}

// DROP OWNED ... CASCADE or a retry can leave jobs that name a limit which has gone. Whoever took
// the name could hold them back, and read their keys.
void refuse_name_of_others(Store& store, std::string_view name) {
    if (gates::limit_is_in_use(store, name, caller_acts_for)) {
        ereport(
            ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("another role's schedules or jobs name a limit \"%s\"", pg::c_string(name)),
            errhint("Choose another name, or call as a role that has their owner's privileges."));
    }
}

void refuse_if_in_use(Store& store, std::string_view name) {
    if (gates::limit_is_in_use(store, name)) {
        ereport(
            ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
            errmsg("limit \"%s\" is used by a schedule or an unfinished job", pg::c_string(name)),
            errhint("Look for its name in the limit_name of recur.schedules and recur.jobs."));
    }
}

// False if it must be tried again.
bool upsert(Store& store, Row& wanted) {
    const std::string_view name = wanted.get(limit::name);
    auto limit = gates::find_limit(store, name);
    if (!limit) {
        refuse_name_of_others(store, name);
        return store.insert_unless_taken(wanted, limit::by_name, {same_as(limit::name, wanted)});
    }
    require_own_name(*limit);
    if (std::all_of(kSettings.begin(), kSettings.end(), [&](const table::AnyColumn& column) {
            return same_value(column, *limit, wanted);
        })) {
        return true;
    }
    if (!lock_as_owner(store, *limit)) {
        return false;
    }
    for (const table::AnyColumn& column : kSettings) {
        limit->copy(column, wanted, column);
    }
    store.update(*limit);
    // Now for the jobs that are blocked, and after the commit for those that others block
    // meanwhile.
    const gates::Review review{&gates::kWholeLimit, 0, name};
    store.note(review);
    gates::request_review(store, review);
    return true;
}

bool drop(Store& store, std::string_view name) {
    auto limit = gates::find_limit(store, name);
    if (!limit || !lock_as_owner(store, *limit)) {
        return false;
    }
    // Before too, since enqueues would queue up behind the wait for its users.
    refuse_if_in_use(store, name);
    gates::remove_limit(store, *limit);
    refuse_if_in_use(store, name);
    return true;
}

}  // namespace

RECUR_SQL_FUNCTION(recur_set_limit) {
    require_writable("recur.set_limit()");
    Row wanted = read_limit(Arguments(fcinfo));
    engine::with_store([&](Store& store) {
        while (!upsert(store, wanted)) {
            CHECK_FOR_INTERRUPTS();
        }
    });
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_drop_limit) {
    require_writable("recur.drop_limit()");
    const std::string_view name = checked_name(Arguments(fcinfo)["name"]);
    bool existed = false;
    engine::with_store([&](Store& store) { existed = drop(store, name); });
    PG_RETURN_BOOL(existed);
}

}  // namespace recur::api
