#include "schedules/calendars.h"

#include "pg/array.h"
#include "schedules/definition.h"
#include "table/name_lock.h"

namespace recur::schedules {

using jobs::Table;

namespace {

constexpr std::array<table::AnyColumn, 3> kDayColumns{calendar::closed, calendar::weekend,
                                                      calendar::open};

// set_calendar() stores them in order and in range, but a superuser can write anything.
timetable::Dates dates_of(Datum stored) {
    constexpr int64 kShift = POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE;
    const Datum array = PointerGetDatum(DatumGetArrayTypeP(stored));
    auto* days = static_cast<int32*>(palloc(pg::count_elements(array) * sizeof(int32)));
    int count = 0;
    pg::for_each_element(array, [&](NullableDatum element) {
        const int64 day = DatumGetDateADT(element.value) + kShift;
        if (!element.isnull && day >= timetable::day_of(timetable::kFirstInstant) &&
            day <= timetable::day_of(timetable::kLastInstant)) {
            days[count++] = static_cast<int32>(day);
        }
    });
    if (!std::is_sorted(days, days + count)) {
        std::sort(days, days + count);
    }
    return {days, count};
}

bool have_same_days(const Row& left, const Row& right) {
    return std::all_of(kDayColumns.begin(), kDayColumns.end(), [&](const table::AnyColumn& column) {
        return same_value(column, left, right);
    });
}

// The calendar's row still has the old days, or is not there yet.
void replan_users(Store& store, const Row& wanted) {
    const std::string_view name = wanted.get(calendar::name);
    table::lock_name(Table::calendars, name, ExclusiveLock);
    const timetable::BusinessDays* days = business_days_of(wanted);
    store.for_each(schedule::by_calendar, {equal(schedule::calendar, name)}, [&](Row& schedule) {
        CHECK_FOR_INTERRUPTS();
        if (store.lock(schedule, jobs::Wait::yes) == jobs::Lock::taken &&
            schedule.find(schedule::calendar) == name) {
            replan(store, schedule, *days);
            save_and_review(store, schedule);
        }
        return jobs::Next::go_on;
    });
}

}  // namespace

std::optional<Row> find_calendar(Store& store, std::string_view name) {
    return store.first(calendar::by_name, {equal(calendar::name, name)});
}

const timetable::BusinessDays* business_days_of(const Row& calendar) {
    auto* days = static_cast<timetable::BusinessDays*>(palloc(sizeof(timetable::BusinessDays)));
    *days = {0, dates_of(calendar.get(calendar::closed)), dates_of(calendar.get(calendar::open))};
    pg::for_each_element(calendar.get(calendar::weekend), [&](NullableDatum day) {
        days->weekend |= day.isnull ? 0 : timetable::bit(DatumGetUInt32(day.value) % 7);
    });
    return days;
}

void hold_calendar(Store& store, std::string_view name) {
    table::lock_name(Table::calendars, name, RowShareLock);
    if (!find_calendar(store, name)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("calendar \"%s\" does not exist", pg::c_string(name)),
                errhint("Create it with recur.set_calendar(). Names match exactly; see "
                        "recur.calendars."));
    }
}

bool create_calendar(Store& store, Row& wanted) {
    const std::string_view name = wanted.get(calendar::name);
    table::lock_name(Table::calendars, name, ExclusiveLock);
    if (store.wait_for_writer(calendar::by_name, {equal(calendar::name, name)})) {
        return false;
    }
    // DROP OWNED ... CASCADE can leave schedules without their calendar.
    replan_users(store, wanted);
    return store.try_insert(wanted, calendar::by_name);
}

bool is_same_calendar(const Row& left, const Row& right) {
    return have_same_days(left, right) && same_value(calendar::valid_until, left, right);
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
    table::lock_name(Table::calendars, name, ExclusiveLock);
    if (store.first(schedule::by_calendar, {equal(schedule::calendar, name)})) {
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("calendar \"%s\" is used by a schedule", pg::c_string(name)),
                errhint("Look for its name in the calendar column of recur.schedules. The schedule "
                        "may be another role's."));
    }
    store.remove(calendar);
}

}  // namespace recur::schedules
