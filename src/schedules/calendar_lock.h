// Keeping a change of a calendar apart from the schedules that use it.
//
// The scheduler reads a calendar only after it has locked the schedule, and a change locks each
// schedule that uses the calendar. So a schedule fires either wholly before a change or wholly
// after it. A schedule that only starts to use the calendar is not yet there to be locked: it takes
// a shared lock on the calendar's name, which a change takes exclusively.
//
// Those locks belong to many roles, so a change takes all of them or none, and waits with none:
//
//     alice                      the calendar's owner              bob
//     alters her schedule
//                                locks the name and bob's
//                                finds alice's busy, lets go of
//                                both, and waits for hers
//                                                                  alters his, and it fires
//     adds a second schedule
//     commits                    has hers, and takes the rest
//
// Had it held on, bob would have waited for alice, and her second schedule would have deadlocked.
#pragma once

#include "schedules/calendar_days.h"

namespace recur::schedules {

// For a schedule that starts to use it. Raises 42704 if there is none.
void hold_calendar(Store& store, std::string_view name);

// Locks the name, the calendar if there is one, and each schedule that names it. No scan may be
// open, since it uses a subtransaction.
void lock_calendar_and_users(const Store& store, std::string_view name);

}  // namespace recur::schedules
