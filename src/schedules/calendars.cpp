#include "schedules/calendars.h"

#include "schedules/definition.h"
#include "schedules/retiming.h"

namespace recur::schedules {

namespace {

constexpr std::array<table::AnyColumn, 3> kDayColumns{calendar::closed, calendar::weekend,
                                                      calendar::open};

bool have_same_days(const Row& left, const Row& right) {
    return std::all_of(kDayColumns.begin(), kDayColumns.end(), [&](const table::AnyColumn& column) {
        return same_value(column, left, right);
    });
}

// The calendar's row still has the old days, or is not there yet.
void replan_users(Store& store, const Row& wanted) {
    const std::string_view name = wanted.get(calendar::name);
    const timetable::BusinessDays* days = business_days_of(wanted);
    store.for_each(schedule::by_calendar, {equal(schedule::calendar, name)}, [&](Row& schedule) {
        CHECK_FOR_INTERRUPTS();
        replan(store, schedule, *days);
        save_and_review(store, schedule, jobs::Wait::no);
        return jobs::Next::go_on;
    });
}

}  // namespace

bool is_same_calendar(const Row& left, const Row& right) {
    return have_same_days(left, right) && same_value(calendar::valid_until, left, right);
}

void create_calendar(Store& store, Row& wanted) {
    // DROP OWNED ... CASCADE can leave schedules without their calendar.
    replan_users(store, wanted);
    store.insert(wanted);
}

void change_calendar(Store& store, Row& calendar, const Row& wanted) {
    if (!have_same_days(calendar, wanted)) {
        replan_users(store, wanted);
    }
    for (const table::AnyColumn& column : kDayColumns) {
        calendar.copy(column, wanted, column);
    }
    calendar.copy(calendar::valid_until, wanted, calendar::valid_until);
    store.update(calendar);
}

void drop_calendar(Store& store, const Row& calendar) {
    const std::string_view name = calendar.get(calendar::name);
    if (store.first(schedule::by_calendar, {equal(schedule::calendar, name)})) {
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("calendar \"%s\" is used by a schedule", pg::c_string(name)),
                errhint("Look for its name in the calendar column of recur.schedules. The schedule "
                        "may be another role's."));
    }
    store.remove(calendar);
}

}  // namespace recur::schedules
