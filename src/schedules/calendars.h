// Business calendars: the rows of recur.calendars, and what a change does to their schedules.
//
// Locking. The scheduler reads a calendar only after it has locked the schedule, and a change locks
// each schedule that uses the calendar. So a schedule fires either wholly before a change or wholly
// after it. A schedule that only starts to use the calendar is not yet there to be locked: it takes
// a shared lock on the calendar's name, which a change or a drop takes exclusively.
#pragma once

#include "gates/store.h"
#include "timetable/days/business_days.h"

namespace recur::schedules {

using gates::Store;
using jobs::Row;

std::optional<Row> find_calendar(Store& store, std::string_view name);

// Allocates in the current memory context.
const timetable::BusinessDays* business_days_of(const Row& calendar);

// For a schedule that starts to use it. Raises 42704 if there is none.
void hold_calendar(Store& store, std::string_view name);

// False if the name has been taken meanwhile.
bool create_calendar(Store& store, Row& wanted);

bool is_same_calendar(const Row& left, const Row& right);

// For these two, `calendar` is locked.
void change_calendar(Store& store, Row& calendar, const Row& wanted);
void drop_calendar(Store& store, const Row& calendar);

}  // namespace recur::schedules
