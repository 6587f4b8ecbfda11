// What a call, or a write to cron.job, asks for, and the checks that need no row.
#pragma once

#include "pg_cron/origin.h"

namespace recur::pg_cron {

// The columns of cron.job. What is absent stays as it is, or takes its default.
struct Request {
    Text jobname;
    Text schedule;
    Text command;
    Text database;
    Text username;
    Text nodename;
    std::optional<bool> active;
    bool drops_jobname = false;
};

// Raises for what no job could be given: a bad command, or another server.
void check_values(const Request& request);

bool is_for_another_database(const Request& request);

// The hint has the SQL that would schedule `job` there.
[[noreturn]] void refuse_other_database(const Request& job);

// The caller, or the role that it names and may name. It can log in.
Oid checked_owner(const Request& request);

// Text that fires when pg_cron would.
std::string_view translated(std::string_view schedule);

// cron.timezone, as a schedule stores it.
std::string_view time_zone();

// What a DBA has revoked in schema recur is not to be had through schema cron.
void require_execute(const char* function_in_recur);

}  // namespace recur::pg_cron
