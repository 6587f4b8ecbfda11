// Creating, changing and dropping a business calendar, and what that does to its schedules. The
// caller has called lock_calendar_and_users().
#pragma once

#include "schedules/calendar_lock.h"

namespace recur::schedules {

bool is_same_calendar(const Row& left, const Row& right);

void create_calendar(Store& store, Row& wanted);
void change_calendar(Store& store, Row& calendar, const Row& wanted);
void drop_calendar(Store& store, const Row& calendar);

}  // namespace recur::schedules
