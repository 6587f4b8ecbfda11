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
    Text cron = std::nullopt;  // what `schedule` becomes
};

// Raises for what no job could be given: a bad command, or another server.
void check_values(const Request& request);

bool is_this_host(std::string_view nodename);
void require_this_host(const Text& nodename);

// Raises unless the database exists, and the role may connect to it.
Oid checked_database(std::string_view name, Oid role);

// The caller, or the role that it names and may name. It can log in.
Oid checked_owner(const Request& request);

// Not by name resolution, which would ask for USAGE on the schema.
Oid function_in_recur(const char* name);

// What a DBA has revoked in schema recur is not to be had through schema cron.
void require_execute(const char* function_in_recur);

}  // namespace recur::pg_cron
