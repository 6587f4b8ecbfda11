// set_calendar and drop_calendar.
#include "schedules/calendars.h"

#include "api/arguments.h"
#include "api/caller.h"
#include "engine/engine.h"
#include "pg/array.h"
#include "pg/role.h"

namespace recur::api {

using gates::Store;
using jobs::Row;

namespace {

constexpr int kMostElements = 100'000;

int32 checked_date(const char* name, DateADT date) {
    if (date < date2j(1, 1, 1) - POSTGRES_EPOCH_JDATE ||
        date > date2j(9999, 12, 31) - POSTGRES_EPOCH_JDATE) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s has a date that is out of range", name),
                errhint("Use dates in the years 1 to 9999."));
    }
    return date;
}

int32 checked_weekday(const char* name, int32 day) {
    if (day < 0 || day > 7) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s has a day that is out of range: %d", name, day),
                errhint("Monday is 1, and Sunday is 7 or 0."));
    }
    return day == 0 ? 7 : day;
}

// In order and without repeats, so that equal calendars are stored alike. Both dates and integers
// are four bytes.
Datum checked_set(const Argument& argument, Oid type, int32 (*check)(const char*, int32)) {
    const auto array = argument.get<Datum>();
    const int size = pg::count_elements(array);
    if (size > kMostElements) {
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("%s has %d elements, and the limit is %d", argument.name, size, kMostElements),
            errhint("Days that are closed each week belong in weekend."));
    }
    auto* const first = static_cast<Datum*>(palloc(size * sizeof(Datum)));
    Datum* last = first;
    pg::for_each_element(array, [&](NullableDatum element) {
        if (element.isnull) {
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("%s must not hold a null", argument.name),
                    errhint("An empty line in a file of dates is read as one."));
        }
        *last++ = Int32GetDatum(check(argument.name, DatumGetInt32(element.value)));
    });
    std::sort(first, last, [](Datum a, Datum b) { return DatumGetInt32(a) < DatumGetInt32(b); });
    const int count = static_cast<int>(std::unique(first, last) - first);
    return PointerGetDatum(construct_array(first, count, type, sizeof(int32), true, TYPALIGN_INT));
}

Row read_calendar(const Arguments& arguments) {
    Row wanted(jobs::Table::calendars);
    const auto read = [&](const table::AnyColumn& column, const char* fallback, Oid type,
                          int32 (*check)(const char*, int32)) {
        const Argument argument = arguments[column.name];
        wanted.set_datum(column, argument.given.isnull
                                     ? table::parse_value(column, fallback)
                                     : NullableDatum{checked_set(argument, type, check), false});
    };
    wanted.set(calendar::name, checked_name(arguments["name"]));
    wanted.set(calendar::owner, pg::role_datum(GetUserId()));
    read(calendar::closed, "{}", DATEOID, checked_date);
    read(calendar::weekend, "{6,7}", INT4OID, checked_weekday);
    read(calendar::open, "{}", DATEOID, checked_date);
    if (const auto valid_until = arguments["valid_until"].find<int32>()) {
        wanted.set(calendar::valid_until, checked_date("valid_until", *valid_until));
    }
    return wanted;
}

// Schedules that have lost their calendar would follow whoever made it again.
void require_owner_of_users(Store& store, std::string_view name) {
    store.for_each(schedule::by_calendar, {equal(schedule::calendar, name)}, [&](const Row& user) {
        if (!caller_acts_for(user.get(schedule::owner))) {
            ereport(
                ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("another role's schedule is waiting for a calendar \"%s\"",
                       pg::c_string(name)),
                errdetail("Its calendar was dropped, and this one would decide when it runs."),
                errhint("Choose another name, or create it as a role that has the privileges of "
                        "the owners of all such schedules."));
        }
        return jobs::Next::go_on;
    });
}

// The calendar, if there is one. Raises unless the caller may set it.
std::optional<Row> find_settable(Store& store, std::string_view name) {
    const auto calendar = schedules::find_calendar(store, name);
    if (calendar) {
        require_own_name(*calendar);
    } else {
        require_owner_of_users(store, name);
    }
    return calendar;
}

// Checks before it locks, so that nobody can hold up another's calendar, and again after.
void upsert(Store& store, Row& wanted) {
    const std::string_view name = wanted.get(calendar::name);
    if (const auto seen = find_settable(store, name);
        seen && schedules::is_same_calendar(*seen, wanted)) {
        return;
    }
    schedules::lock_calendar_and_users(store, name);
    if (auto calendar = find_settable(store, name)) {
        schedules::change_calendar(store, *calendar, wanted);
    } else {
        schedules::create_calendar(store, wanted);
    }
}

std::optional<Row> find_own_calendar(Store& store, std::string_view name) {
    const auto calendar = schedules::find_calendar(store, name);
    if (calendar) {
        require_owner(*calendar);
    }
    return calendar;
}

}  // namespace

RECUR_SQL_FUNCTION(recur_set_calendar) {
    require_writable("recur.set_calendar()");
    Row wanted = read_calendar(Arguments(fcinfo));
    engine::with_store([&](Store& store) { upsert(store, wanted); });
    if (!schedules::business_days_of(wanted)->has_open_day()) {
        ereport(WARNING,
                errmsg("calendar \"%s\" has no open day", pg::c_string(wanted.get(calendar::name))),
                errhint("weekend lists the days that are closed."));
    }
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_drop_calendar) {
    require_writable("recur.drop_calendar()");
    const std::string_view name = checked_name(Arguments(fcinfo)["name"]);
    bool existed = false;
    engine::with_store([&](Store& store) {
        if (!find_own_calendar(store, name)) {
            return;
        }
        schedules::lock_calendar_and_users(store, name);
        if (const auto calendar = find_own_calendar(store, name)) {
            schedules::drop_calendar(store, *calendar);
            existed = true;
        }
    });
    PG_RETURN_BOOL(existed);
}

}  // namespace recur::api
