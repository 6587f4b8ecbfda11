// Reading a row of recur.calendars.
#pragma once

#include "gates/store.h"
#include "timetable/days/business_days.h"

namespace recur::schedules {

using gates::Store;
using jobs::Row;

std::optional<Row> find_calendar(Store& store, std::string_view name);

// Allocates in the current memory context.
const timetable::BusinessDays* business_days_of(const Row& calendar);

}  // namespace recur::schedules
