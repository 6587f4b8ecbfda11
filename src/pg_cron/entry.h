// The rows of cron.job, here called entries, since a job in pg_recur is one run.
//
// An entry is a schedule that has a command and an Origin, and its jobid is the schedule's id.
//
// Everything here runs as the caller. It gets past the USAGE check on schema recur by using the
// store, and so must make the other checks itself: only the owner or a superuser touches an entry,
// only a superuser names another owner, and an owner can connect wherever its job runs.
#pragma once

#include "pg_cron/request.h"

namespace recur::pg_cron {

enum class IfNamed : bool { refuse, redefine };

// Needs a schedule and a command. Returns the id.
int64 add_entry(Request request, IfNamed if_named);

// These return false if there is no such entry. Another role's is none, except to remove_entry(id),
// which raises 42501 as pg_cron does.
bool change_entry(int64 id, Request request);
bool remove_entry(int64 id);
bool remove_entry(std::string_view jobname);

// Every role's, with no check of the caller. Returns how many they were.
int64 remove_all_entries();

// False unless it is a run of an entry, the caller's own, and has ended.
bool remove_run(int64 id);

}  // namespace recur::pg_cron
