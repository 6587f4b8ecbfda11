// pg_cron's schedule text as a schedule's timing.
//
// @reboot becomes a rule whose one occurrence is long past, so the timetable never fires it.
// `last_due_at` says which start of the server it has last been through.
#pragma once

#include "pg_cron/lookup.h"

namespace recur::pg_cron {

// Text that fires when pg_cron would.
std::string_view translated(std::string_view schedule);

// Gives a definition that text, and cron.timezone.
void set_timing(Store& store, Row& wanted, const Row* existing, std::string_view cron);

// Call it before a schedule is stored with the new timing of `wanted`. An @reboot job then waits
// for the server's next start.
void await_next_start(Row& schedule, const Row& wanted);

// As schedules::create(), with that wait.
bool create_schedule(Store& store, Row& wanted);

void warn_about_timing(Store& store, const Row& schedule);

// For the scheduler. Runs the @reboot jobs that have not run since the server started.
void fire_reboot_jobs();

}  // namespace recur::pg_cron
