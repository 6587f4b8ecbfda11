// Every table, column, index and CHECK that src/install creates. Each table's names are in a
// namespace of their own, as in job::state and job::by_id.
//
// Columns are bound by name, and an index is used only if its definition is the one given here.
// recur.table_problems() compares a database with this list.
#pragma once

#include "base/span.h"
#include "table/row.h"

namespace recur::table {

using Bigint = Column<int64>;
using Integer = Column<int32>;
using Flag = Column<bool>;
using Text = Column<std::string_view>;
using Time = Column<WallTime>;
using Length = Column<const Interval*>;
using Opaque = Column<Datum>;

struct Index {
    Table table;
    const char* name;
    const char* definition;  // as describe_index() words it
    // How many of its last columns, all numbers or times, let scans jump over dead entries.
    int place_columns = 0;
};

// For AnyColumn::requirement.
constexpr const char* kNotNull = "";

template <typename... Columns>
constexpr std::array<AnyColumn, sizeof...(Columns)> columns(const Columns&... each) {
    return {each...};
}

template <typename... Names>
constexpr std::array<const char*, sizeof...(Names)> checks(Names... each) {
    return {each...};
}

}  // namespace recur::table

namespace recur::schedule {
using namespace table;
inline constexpr Bigint id{{0, "id", INT8OID, "nextval('recur.schedules_id_seq'::regclass)"}};
inline constexpr Text name{{1, "name", TEXTOID, kNotNull}};
inline constexpr Text cron{{2, "cron", TEXTOID, kNotNull}};
inline constexpr Text time_zone{{3, "time_zone", TEXTOID, kNotNull}};
inline constexpr Time next_fire_at{{4, "next_fire_at", TIMESTAMPTZOID}};
inline constexpr Flag paused{{5, "paused", BOOLOID, "false"}};
inline constexpr Opaque owner{{6, "owner", kRoleType, kNotNull}};
inline constexpr Text command{{7, "command", TEXTOID}};
inline constexpr Text handler{{8, "handler", TEXTOID}};
inline constexpr Text queue{{9, "queue", TEXTOID}};
inline constexpr Opaque payload{{10, "payload", JSONBOID, "'{}'::jsonb"}};
inline constexpr Text catch_up{{11, "catch_up", TEXTOID, "'skip'::text"}};
inline constexpr Integer max_backfill{{12, "max_backfill", INT4OID, "100"}};
inline constexpr Text overlap{{13, "overlap", TEXTOID, "'wait'::text"}};
inline constexpr Integer max_attempts{{14, "max_attempts", INT4OID, "3"}};
inline constexpr Length retry_delay{{15, "retry_delay", INTERVALOID, "'00:00:10'::interval"}};
inline constexpr Length timeout{{16, "timeout", INTERVALOID}};
inline constexpr Length expires_after{{17, "expires_after", INTERVALOID}};
inline constexpr Time starts_at{{18, "starts_at", TIMESTAMPTZOID}};
inline constexpr Time last_due_at{{19, "last_due_at", TIMESTAMPTZOID}};
inline constexpr Flag waiting{{20, "waiting", BOOLOID, "false"}};
inline constexpr Text problem{{21, "problem", TEXTOID}};
inline constexpr Integer priority{{22, "priority", INT4OID, "3"}};
inline constexpr Text limit_name{{23, "limit_name", TEXTOID}};
inline constexpr Text limit_key{{24, "limit_key", TEXTOID}};
inline constexpr Text on_failure{{25, "on_failure", TEXTOID}};
inline constexpr Text calendar{{26, "calendar", TEXTOID}};
inline constexpr Text when_closed{{27, "when_closed", TEXTOID, "'skip'::text"}};
inline constexpr Time ends_at{{28, "ends_at", TIMESTAMPTZOID}};
inline constexpr Length spread{{29, "spread", INTERVALOID}};
inline constexpr Length retention{{30, "retention", INTERVALOID}};
inline constexpr Length expect_every{{31, "expect_every", INTERVALOID}};
inline constexpr Time watched_since{{32, "watched_since", TIMESTAMPTZOID}};
inline constexpr Bigint predecessor_id{{33, "predecessor_id", INT8OID}};
inline constexpr Flag out_of_turn{{34, "out_of_turn", BOOLOID, "false"}};
inline constexpr Text search_path{{35, "search_path", TEXTOID}};
inline constexpr Opaque after{{36, "after", TEXTARRAYOID}};
inline constexpr Text new_rows_of{{37, "new_rows_of", TEXTOID}};
inline constexpr Bigint bookmark{{38, "bookmark", INT8OID}};
inline constexpr Integer last_day{{39, "last_day", DATEOID}};
inline constexpr Time last_period_end{{40, "last_period_end", TIMESTAMPTZOID}};
inline constexpr auto kColumns = columns(
    id, name, cron, time_zone, next_fire_at, paused, owner, command, handler, queue, payload,
    catch_up, max_backfill, overlap, max_attempts, retry_delay, timeout, expires_after, starts_at,
    last_due_at, waiting, problem, priority, limit_name, limit_key, on_failure, calendar,
    when_closed, ends_at, spread, retention, expect_every, watched_since, predecessor_id,
    out_of_turn, search_path, after, new_rows_of, bookmark, last_day, last_period_end);

inline constexpr Index by_id{Table::schedules, "schedules_pkey", "UNIQUE (id)"};
inline constexpr Index by_name{Table::schedules, "schedules_name_key", "UNIQUE (name)"};
inline constexpr Index due{Table::schedules, "schedules_due",
                           "(next_fire_at, id) WHERE next_fire_at IS NOT NULL AND NOT paused AND "
                           "NOT waiting AND problem IS NULL",
                           2};
inline constexpr Index broken{Table::schedules, "schedules_broken",
                              "(id) WHERE problem IS NOT NULL"};
inline constexpr Index all_waiting{Table::schedules, "schedules_waiting", "(id) WHERE waiting"};
inline constexpr Index successors{Table::schedules, "schedules_successors",
                                  "(predecessor_id) WHERE predecessor_id IS NOT NULL"};
inline constexpr Index retaining{Table::schedules, "schedules_retaining",
                                 "(id) WHERE retention IS NOT NULL"};
inline constexpr Index by_limit{Table::schedules, "schedules_by_limit",
                                "(limit_name) WHERE limit_name IS NOT NULL"};
inline constexpr Index by_calendar{Table::schedules, "schedules_by_calendar",
                                   "(calendar, id) WHERE calendar IS NOT NULL"};
inline constexpr Index with_after{Table::schedules, "schedules_with_after",
                                  "(id) WHERE after IS NOT NULL"};
inline constexpr std::array kIndexes{&by_id,      &by_name,   &due,      &broken,      &all_waiting,
                                     &successors, &retaining, &by_limit, &by_calendar, &with_after};

inline constexpr auto kChecks =
    checks("schedules_catch_up_check", "schedules_max_backfill_check", "schedules_overlap_check",
           "schedules_max_attempts_check", "schedules_priority_check",
           "schedules_when_closed_check", "schedules_one_kind_check", "schedules_forbid_check");
}  // namespace recur::schedule

namespace recur::job {
using namespace table;
inline constexpr Bigint id{{0, "id", INT8OID, "nextval('recur.jobs_id_seq'::regclass)"}};
inline constexpr Bigint schedule_id{{1, "schedule_id", INT8OID}};
inline constexpr Text schedule_name{{2, "schedule_name", TEXTOID}};
inline constexpr Opaque owner{{3, "owner", kRoleType, kNotNull}};
inline constexpr Text state{{4, "state", TEXTOID, "'pending'::text"}};
inline constexpr Time scheduled_for{{5, "scheduled_for", TIMESTAMPTZOID, "now()"}};
inline constexpr Time run_at{{6, "run_at", TIMESTAMPTZOID, "now()"}};
inline constexpr Time started_at{{7, "started_at", TIMESTAMPTZOID}};
inline constexpr Time finished_at{{8, "finished_at", TIMESTAMPTZOID}};
inline constexpr Integer attempt{{9, "attempt", INT4OID, "0"}};
inline constexpr Integer max_attempts{{10, "max_attempts", INT4OID, "3"}};
inline constexpr Text result{{11, "result", TEXTOID}};
inline constexpr Text last_error{{12, "last_error", TEXTOID}};
inline constexpr Text command{{13, "command", TEXTOID}};
inline constexpr Text handler{{14, "handler", TEXTOID}};
inline constexpr Text queue{{15, "queue", TEXTOID}};
inline constexpr Opaque payload{{16, "payload", JSONBOID, "'{}'::jsonb"}};
inline constexpr Text unique_key{{17, "unique_key", TEXTOID}};
inline constexpr Length retry_delay{{18, "retry_delay", INTERVALOID, "'00:00:10'::interval"}};
inline constexpr Length timeout{{19, "timeout", INTERVALOID}};
inline constexpr Time expires_at{{20, "expires_at", TIMESTAMPTZOID}};
inline constexpr Time lease_expires_at{{21, "lease_expires_at", TIMESTAMPTZOID}};
inline constexpr Flag manual{{22, "manual", BOOLOID, "false"}};
inline constexpr Flag urgent{{23, "urgent", BOOLOID, "false"}};
inline constexpr Flag held{{24, "held", BOOLOID, "false"}};
inline constexpr Flag kept{{25, "kept", BOOLOID, "false"}};
inline constexpr Integer priority{{26, "priority", INT4OID, "3"}};
inline constexpr Text limit_name{{27, "limit_name", TEXTOID}};
inline constexpr Text limit_key{{28, "limit_key", TEXTOID}};
inline constexpr Text blocked_by{{29, "blocked_by", TEXTOID}};
inline constexpr Bigint run_id{{30, "run_id", INT8OID}};
inline constexpr Text step{{31, "step", TEXTOID}};
inline constexpr Opaque output{{32, "output", JSONBOID}};
inline constexpr Text on_failure{{33, "on_failure", TEXTOID}};
inline constexpr Text run_state{{34, "run_state", TEXTOID}};
inline constexpr Time run_finished_at{{35, "run_finished_at", TIMESTAMPTZOID}};
inline constexpr Integer extra_attempts{{36, "extra_attempts", INT4OID, "0"}};
inline constexpr Integer day{{37, "day", DATEOID}};
inline constexpr Time period_start{{38, "period_start", TIMESTAMPTZOID}};
inline constexpr Time period_end{{39, "period_end", TIMESTAMPTZOID}};
inline constexpr Text search_path{{40, "search_path", TEXTOID}};
inline constexpr Text awaits{{41, "awaits", TEXTOID}};
inline constexpr Flag is_open_failure{{42, "is_open_failure", BOOLOID, "false"}};
inline constexpr Flag handles_failure{{43, "handles_failure", BOOLOID, "false"}};
inline constexpr Text new_rows_of{{44, "new_rows_of", TEXTOID}};
inline constexpr Opaque delivery_key{{45, "delivery_key", UUIDOID}};
inline constexpr auto kColumns =
    columns(id, schedule_id, schedule_name, owner, state, scheduled_for, run_at, started_at,
            finished_at, attempt, max_attempts, result, last_error, command, handler, queue,
            payload, unique_key, retry_delay, timeout, expires_at, lease_expires_at, manual, urgent,
            held, kept, priority, limit_name, limit_key, blocked_by, run_id, step, output,
            on_failure, run_state, run_finished_at, extra_attempts, day, period_start, period_end,
            search_path, awaits, is_open_failure, handles_failure, new_rows_of, delivery_key);

inline constexpr Index by_id{Table::jobs, "jobs_pkey", "UNIQUE (id)"};
inline constexpr Index startable{Table::jobs, "jobs_startable",
                                 "(role_oid(owner), priority, run_at, id) WHERE state = 'pending' "
                                 "AND NOT held AND queue IS NULL",
                                 3};
inline constexpr Index claimable{Table::jobs, "jobs_claimable",
                                 "(queue, role_oid(owner), priority, run_at, id) WHERE queue IS "
                                 "NOT NULL AND state = 'pending' AND NOT held",
                                 3};
inline constexpr Index running{Table::jobs, "jobs_running",
                               "(lease_expires_at) WHERE state = 'running'", 1};
inline constexpr Index expiring{Table::jobs, "jobs_expiring",
                                "(expires_at) WHERE expires_at IS NOT NULL AND state = 'pending'",
                                1};
inline constexpr Index key_holder{
    Table::jobs, "jobs_key_holder",
    "(owner, unique_key, id) WHERE unique_key IS NOT NULL AND finished_at IS NULL AND "
    "blocked_by IS DISTINCT FROM 'unique_key'",
    1};
inline constexpr Index key_followers{Table::jobs, "jobs_key_followers",
                                     "(owner, unique_key, id) WHERE blocked_by = 'unique_key'", 1};
inline constexpr Index turns{Table::jobs, "jobs_turns",
                             "(schedule_id, blocked_by, urgent, id) WHERE schedule_id IS NOT NULL "
                             "AND finished_at IS NULL AND run_id IS NULL"};
inline constexpr Index history{Table::jobs, "jobs_by_schedule",
                               "(schedule_id, id) WHERE schedule_id IS NOT NULL AND finished_at IS "
                               "NOT NULL AND run_id IS NULL"};
inline constexpr Index aging{
    Table::jobs, "jobs_by_age",
    "(finished_at) WHERE finished_at IS NOT NULL AND NOT kept AND run_id IS NULL"};
inline constexpr Index kept_history{Table::jobs, "jobs_kept", "(schedule_id, id) WHERE kept"};
inline constexpr Index limit_running{
    Table::jobs, "jobs_limit_running",
    "(limit_name, limit_key, started_at) WHERE limit_name IS NOT NULL AND state = 'running'", 1};
inline constexpr Index limit_pending{
    Table::jobs, "jobs_limit_pending",
    "(limit_name, blocked_by, limit_key, queue, role_oid(owner), priority, run_at, id) WHERE "
    "limit_name IS NOT NULL AND state = 'pending'",
    3};
inline constexpr Index open_runs{
    Table::jobs, "jobs_open_runs",
    "(schedule_id, id) WHERE run_state IS NOT NULL AND run_finished_at IS NULL", 1};
inline constexpr Index by_run{Table::jobs, "jobs_by_run",
                              "(run_id, step) WHERE run_id IS NOT NULL"};
inline constexpr Index step_unfinished{
    Table::jobs, "jobs_step_unfinished",
    "(run_id, step, blocked_by, id) WHERE run_id IS NOT NULL AND finished_at IS NULL"};
inline constexpr Index step_finished{
    Table::jobs, "jobs_step_finished",
    "(run_id, step, state) WHERE run_id IS NOT NULL AND finished_at IS NOT NULL"};
inline constexpr Index key_runs{
    Table::jobs, "jobs_key_runs",
    "(owner, unique_key, id) WHERE unique_key IS NOT NULL AND run_state IS "
    "NOT NULL AND run_finished_at IS NULL",
    1};
inline constexpr Index awaiting{Table::jobs, "jobs_awaiting",
                                "(awaits, scheduled_for, id) WHERE awaits IS NOT NULL", 2};
inline constexpr Index handling_failures{Table::jobs, "jobs_handling_failures",
                                         "(id) WHERE handles_failure"};
inline constexpr Index open_failures{Table::jobs, "jobs_open_failures",
                                     "(schedule_id, scheduled_for) WHERE is_open_failure"};
inline constexpr std::array kIndexes{
    &by_id,           &startable,     &claimable,     &running,   &expiring,
    &key_holder,      &key_followers, &turns,         &history,   &aging,
    &kept_history,    &limit_running, &limit_pending, &open_runs, &by_run,
    &step_unfinished, &step_finished, &key_runs,      &awaiting,  &handling_failures,
    &open_failures};

inline constexpr auto kChecks = checks(
    "jobs_state_check", "jobs_priority_check", "jobs_blocked_by_check", "jobs_one_kind_check",
    "jobs_attempt_check", "jobs_finished_check", "jobs_running_check");
}  // namespace recur::job

namespace recur::job_error {
using namespace table;
inline constexpr Bigint job_id{{0, "job_id", INT8OID, kNotNull}};
inline constexpr Integer attempt{{1, "attempt", INT4OID, kNotNull}};
inline constexpr Time failed_at{{2, "failed_at", TIMESTAMPTZOID, kNotNull}};
inline constexpr Text sqlstate{{3, "sqlstate", TEXTOID, kNotNull}};
inline constexpr Text message{{4, "message", TEXTOID, kNotNull}};
inline constexpr Text detail{{5, "detail", TEXTOID}};
inline constexpr Text hint{{6, "hint", TEXTOID}};
inline constexpr Text context{{7, "context", TEXTOID}};
inline constexpr Time started_at{{8, "started_at", TIMESTAMPTZOID}};
inline constexpr auto kColumns =
    columns(job_id, attempt, failed_at, sqlstate, message, detail, hint, context, started_at);

inline constexpr Index by_job{Table::job_errors, "job_errors_pkey", "UNIQUE (job_id, attempt)"};
inline constexpr std::array kIndexes{&by_job};

inline constexpr auto kChecks = checks();
}  // namespace recur::job_error

namespace recur::skip {
using namespace table;
inline constexpr Bigint schedule_id{{0, "schedule_id", INT8OID, kNotNull}};
inline constexpr Text schedule_name{{1, "schedule_name", TEXTOID, kNotNull}};
inline constexpr Opaque owner{{2, "owner", kRoleType, kNotNull}};
inline constexpr Time first_at{{3, "first_at", TIMESTAMPTZOID, kNotNull}};
inline constexpr Time last_at{{4, "last_at", TIMESTAMPTZOID, kNotNull}};
inline constexpr Bigint count{{5, "count", INT8OID, kNotNull}};
inline constexpr Text reason{{6, "reason", TEXTOID, kNotNull}};
inline constexpr Time recorded_at{{7, "recorded_at", TIMESTAMPTZOID, "now()"}};
inline constexpr Flag kept{{8, "kept", BOOLOID, "false"}};
inline constexpr Opaque unfilled{{9, "unfilled", TSTZMULTIRANGEOID}};
inline constexpr auto kColumns = columns(schedule_id, schedule_name, owner, first_at, last_at,
                                         count, reason, recorded_at, kept, unfilled);

inline constexpr Index history{Table::skips, "skips_pkey", "UNIQUE (schedule_id, first_at)"};
inline constexpr Index aging{Table::skips, "skips_aging", "(recorded_at) WHERE NOT kept"};
inline constexpr Index kept_history{Table::skips, "skips_kept",
                                    "(schedule_id, first_at) WHERE kept"};
inline constexpr Index with_gap{Table::skips, "skips_unfilled",
                                "(schedule_id, first_at) WHERE unfilled IS NOT NULL"};
inline constexpr std::array kIndexes{&history, &aging, &kept_history, &with_gap};

inline constexpr auto kChecks = checks("skips_count_check", "skips_reason_check");
}  // namespace recur::skip

namespace recur::request {
using namespace table;
inline constexpr Opaque id{{0, "id", UUIDOID, kNotNull}};
inline constexpr Text action{{1, "action", TEXTOID, kNotNull}};
inline constexpr Bigint job_id{{2, "job_id", INT8OID}};
inline constexpr Bigint schedule_id{{3, "schedule_id", INT8OID}};
inline constexpr Bigint subject_id{{4, "subject_id", INT8OID}};
inline constexpr Text limit_name{{5, "limit_name", TEXTOID}};
inline constexpr Text limit_key{{6, "limit_key", TEXTOID}};
inline constexpr Time due_at{
    {7, "due_at", TIMESTAMPTZOID, "'-infinity'::timestamp with time zone"}};
inline constexpr Time made_at{{8, "made_at", TIMESTAMPTZOID, "now()"}};
inline constexpr auto kColumns =
    columns(id, action, job_id, schedule_id, subject_id, limit_name, limit_key, due_at, made_at);

inline constexpr Index by_id{Table::requests, "requests_pkey", "UNIQUE (id)"};
inline constexpr Index by_job{Table::requests, "requests_cancel",
                              "(job_id) WHERE job_id IS NOT NULL"};
inline constexpr Index due{Table::requests, "requests_due", "(due_at, made_at)", 2};
inline constexpr Index by_limit{
    Table::requests, "requests_by_limit",
    "(limit_name, limit_key, due_at, made_at) WHERE limit_name IS NOT NULL", 2};
inline constexpr std::array kIndexes{&by_id, &by_job, &due, &by_limit};

inline constexpr auto kChecks = checks("requests_check");
}  // namespace recur::request

namespace recur::limit {
using namespace table;
inline constexpr Text name{{0, "name", TEXTOID, kNotNull}};
inline constexpr Opaque owner{{1, "owner", kRoleType, kNotNull}};
inline constexpr Integer max_running{{2, "max_running", INT4OID}};
inline constexpr Integer rate{{3, "rate", INT4OID}};
inline constexpr Length per{{4, "per", INTERVALOID, "'00:00:01'::interval"}};
inline constexpr auto kColumns = columns(name, owner, max_running, rate, per);

inline constexpr Index by_name{Table::limits, "limits_pkey", "UNIQUE (name)"};
inline constexpr std::array kIndexes{&by_name};

inline constexpr auto kChecks = checks("limits_max_running_check", "limits_rate_check");
}  // namespace recur::limit

namespace recur::limit_start {
using namespace table;
inline constexpr Text limit_name{{0, "limit_name", TEXTOID, kNotNull}};
inline constexpr Text limit_key{{1, "limit_key", TEXTOID, kNotNull}};
inline constexpr Time started_at{{2, "started_at", TIMESTAMPTZOID, kNotNull}};
inline constexpr Bigint number{{3, "number", INT8OID, kNotNull}};
inline constexpr Time expires_at{{4, "expires_at", TIMESTAMPTZOID, kNotNull}};
inline constexpr auto kColumns = columns(limit_name, limit_key, started_at, number, expires_at);

inline constexpr Index by_key{Table::limit_starts, "limit_starts_pkey",
                              "UNIQUE (limit_name, limit_key, started_at, number)"};
inline constexpr Index expiring{Table::limit_starts, "limit_starts_expiring", "(expires_at)"};
inline constexpr std::array kIndexes{&by_key, &expiring};

inline constexpr auto kChecks = checks();
}  // namespace recur::limit_start

namespace recur::step {
using namespace table;
inline constexpr Bigint run_id{{0, "run_id", INT8OID, kNotNull}};
inline constexpr Text name{{1, "name", TEXTOID, kNotNull}};
inline constexpr Opaque after{{2, "after", TEXTARRAYOID, "'{}'::text[]"}};
inline constexpr Flag always{{3, "always", BOOLOID, "false"}};
inline constexpr Text state{{4, "state", TEXTOID, "'pending'::text"}};
inline constexpr Integer jobs{{5, "jobs", INT4OID, kNotNull}};
inline constexpr Integer ordinal{{6, "ordinal", INT4OID, kNotNull}};
inline constexpr Bigint declared_by{{7, "declared_by", INT8OID, kNotNull}};
inline constexpr Integer declared_in{{8, "declared_in", INT4OID, kNotNull}};
inline constexpr Flag released{{9, "released", BOOLOID, "false"}};
inline constexpr Flag repeating{{10, "repeating", BOOLOID, "false"}};
inline constexpr Flag is_over{{11, "is_over", BOOLOID, "false"}};
inline constexpr Flag is_broken{{12, "is_broken", BOOLOID, "false"}};
inline constexpr Text awaits{{13, "awaits", TEXTOID}};
inline constexpr auto kColumns =
    columns(run_id, name, after, always, state, jobs, ordinal, declared_by, declared_in, released,
            repeating, is_over, is_broken, awaits);

inline constexpr Index by_run{Table::steps, "steps_pkey", "UNIQUE (run_id, name)"};
inline constexpr Index by_declarer{Table::steps, "steps_by_declarer", "(declared_by)"};
inline constexpr Index awaiting{Table::steps, "steps_awaiting",
                                "(run_id, awaits) WHERE awaits IS NOT NULL"};
inline constexpr std::array kIndexes{&by_run, &by_declarer, &awaiting};

inline constexpr auto kChecks = checks("steps_state_check");
}  // namespace recur::step

namespace recur::calendar {
using namespace table;
inline constexpr Text name{{0, "name", TEXTOID, kNotNull}};
inline constexpr Opaque owner{{1, "owner", kRoleType, kNotNull}};
inline constexpr Opaque closed{{2, "closed", DATEARRAYOID, "'{}'::date[]"}};
inline constexpr Opaque weekend{{3, "weekend", INT4ARRAYOID, "'{6,7}'::integer[]"}};
inline constexpr Opaque open{{4, "open", DATEARRAYOID, "'{}'::date[]"}};
inline constexpr Integer valid_until{{5, "valid_until", DATEOID}};
inline constexpr auto kColumns = columns(name, owner, closed, weekend, open, valid_until);

inline constexpr Index by_name{Table::calendars, "calendars_pkey", "UNIQUE (name)"};
inline constexpr std::array kIndexes{&by_name};

inline constexpr auto kChecks = checks();
}  // namespace recur::calendar

namespace recur::schedule_change {
using namespace table;
inline constexpr Bigint schedule_id{{0, "schedule_id", INT8OID, kNotNull}};
inline constexpr Text schedule_name{{1, "schedule_name", TEXTOID, kNotNull}};
inline constexpr Time changed_at{{2, "changed_at", TIMESTAMPTZOID, kNotNull}};
inline constexpr Text changed_by{{3, "changed_by", TEXTOID, kNotNull}};
inline constexpr Text action{{4, "action", TEXTOID, kNotNull}};
inline constexpr Opaque old_values{{5, "old_values", JSONBOID, kNotNull}};
inline constexpr Opaque new_values{{6, "new_values", JSONBOID, kNotNull}};
inline constexpr Opaque owner{{7, "owner", kRoleType, kNotNull}};
inline constexpr Flag kept{{8, "kept", BOOLOID, "false"}};
inline constexpr auto kColumns = columns(schedule_id, schedule_name, changed_at, changed_by, action,
                                         old_values, new_values, owner, kept);

inline constexpr Index history{Table::schedule_changes, "schedule_changes_pkey",
                               "UNIQUE (schedule_id, changed_at)"};
inline constexpr Index aging{Table::schedule_changes, "schedule_changes_aging",
                             "(changed_at) WHERE NOT kept"};
inline constexpr Index kept_history{Table::schedule_changes, "schedule_changes_kept",
                                    "(schedule_id, changed_at) WHERE kept"};
inline constexpr std::array kIndexes{&history, &aging, &kept_history};

inline constexpr auto kChecks = checks("schedule_changes_action_check");
}  // namespace recur::schedule_change

namespace recur::log_line {
using namespace table;
inline constexpr Bigint job_id{{0, "job_id", INT8OID, kNotNull}};
inline constexpr Integer attempt{{1, "attempt", INT4OID, kNotNull}};
inline constexpr Bigint line{{2, "line", INT8OID, kNotNull}};
inline constexpr Time logged_at{{3, "logged_at", TIMESTAMPTZOID, kNotNull}};
inline constexpr Text level{{4, "level", TEXTOID, kNotNull}};
inline constexpr Text message{{5, "message", TEXTOID, kNotNull}};
inline constexpr auto kColumns = columns(job_id, attempt, line, logged_at, level, message);

inline constexpr Index by_job{Table::job_log, "job_log_pkey", "UNIQUE (job_id, attempt, line)"};
inline constexpr std::array kIndexes{&by_job};

inline constexpr auto kChecks = checks();
}  // namespace recur::log_line

namespace recur::removed_schedule {
using namespace table;
inline constexpr Text name{{0, "name", TEXTOID, kNotNull}};
inline constexpr Bigint schedule_id{{1, "schedule_id", INT8OID, kNotNull}};
inline constexpr Opaque owner{{2, "owner", kRoleType, kNotNull}};
inline constexpr Text cron{{3, "cron", TEXTOID, kNotNull}};
inline constexpr Text time_zone{{4, "time_zone", TEXTOID, kNotNull}};
inline constexpr Time last_due_at{{5, "last_due_at", TIMESTAMPTZOID}};
inline constexpr Integer last_day{{6, "last_day", DATEOID}};
inline constexpr Time last_period_end{{7, "last_period_end", TIMESTAMPTZOID}};
inline constexpr Time passed_until{{8, "passed_until", TIMESTAMPTZOID}};
inline constexpr Text new_rows_of{{9, "new_rows_of", TEXTOID}};
inline constexpr Bigint bookmark{{10, "bookmark", INT8OID}};
inline constexpr auto kColumns =
    columns(name, schedule_id, owner, cron, time_zone, last_due_at, last_day, last_period_end,
            passed_until, new_rows_of, bookmark);

inline constexpr Index by_name{Table::removed_schedules, "removed_schedules_pkey",
                               "UNIQUE (name, schedule_id)"};
inline constexpr std::array kIndexes{&by_name};

inline constexpr auto kChecks = checks();
}  // namespace recur::removed_schedule

namespace recur::job_position {
using namespace table;
inline constexpr Bigint job_id{{0, "job_id", INT8OID, kNotNull}};
inline constexpr Integer first_attempt{{1, "first_attempt", INT4OID, kNotNull}};
inline constexpr Integer statements{{2, "statements", INT4OID, kNotNull}};
inline constexpr Flag has_written{{3, "has_written", BOOLOID, kNotNull}};
inline constexpr Flag safe_to_repeat{{4, "safe_to_repeat", BOOLOID, kNotNull}};
inline constexpr Text obstacle{{5, "obstacle", TEXTOID}};
inline constexpr Text unlogged_epoch{{6, "unlogged_epoch", TEXTOID}};
inline constexpr Opaque new_indexes{{7, "new_indexes", TEXTARRAYOID}};
inline constexpr Length snooze{{8, "snooze", INTERVALOID}};
inline constexpr Text result{{9, "result", TEXTOID}};
inline constexpr Bigint done{{10, "done", INT8OID}};
inline constexpr Bigint total{{11, "total", INT8OID}};
inline constexpr Text note{{12, "note", TEXTOID}};
inline constexpr auto kColumns =
    columns(job_id, first_attempt, statements, has_written, safe_to_repeat, obstacle,
            unlogged_epoch, new_indexes, snooze, result, done, total, note);

inline constexpr Index by_job{Table::job_positions, "job_positions_pkey", "UNIQUE (job_id)"};
inline constexpr std::array kIndexes{&by_job};

inline constexpr auto kChecks = checks();
}  // namespace recur::job_position

namespace recur::range {
using namespace table;

inline constexpr Bigint run_id{{0, "run_id", INT8OID, kNotNull}};
inline constexpr Bigint schedule_id{{1, "schedule_id", INT8OID, kNotNull}};
inline constexpr Text schedule_name{{2, "schedule_name", TEXTOID, kNotNull}};
inline constexpr Opaque owner{{3, "owner", kRoleType, kNotNull}};
inline constexpr Text new_rows_of{{4, "new_rows_of", TEXTOID, kNotNull}};
inline constexpr Bigint after_id{{5, "after_id", INT8OID, kNotNull}};
inline constexpr Bigint last_id{{6, "last_id", INT8OID}};
inline constexpr Bigint horizon{{7, "horizon", INT8OID, kNotNull}};
inline constexpr Time noted_at{{8, "noted_at", TIMESTAMPTZOID, kNotNull}};
inline constexpr Opaque writers{{9, "writers", TEXTARRAYOID, "'{}'::text[]"}};
inline constexpr auto kColumns = columns(run_id, schedule_id, schedule_name, owner, new_rows_of,
                                         after_id, last_id, horizon, noted_at, writers);

inline constexpr Index by_run{Table::ranges, "ranges_pkey", "UNIQUE (run_id)"};
inline constexpr Index by_schedule{Table::ranges, "ranges_by_schedule", "(schedule_id)"};
inline constexpr Index by_name{Table::ranges, "ranges_by_name", "(schedule_name)"};
inline constexpr std::array kIndexes{&by_run, &by_schedule, &by_name};

inline constexpr auto kChecks = checks();
}  // namespace recur::range

namespace recur::table {

struct Layout {
    const char* name;
    Span<AnyColumn> columns;
    Span<const Index*> indexes;
    Span<const char*> checks;
};

// In the order of Table.
inline constexpr std::array<Layout, kTableCount> kLayouts{{
    {"schedules", schedule::kColumns, schedule::kIndexes, schedule::kChecks},
    {"jobs", job::kColumns, job::kIndexes, job::kChecks},
    {"job_errors", job_error::kColumns, job_error::kIndexes, job_error::kChecks},
    {"skips", skip::kColumns, skip::kIndexes, skip::kChecks},
    {"requests", request::kColumns, request::kIndexes, request::kChecks},
    {"limits", limit::kColumns, limit::kIndexes, limit::kChecks},
    {"limit_starts", limit_start::kColumns, limit_start::kIndexes, limit_start::kChecks},
    {"steps", step::kColumns, step::kIndexes, step::kChecks},
    {"calendars", calendar::kColumns, calendar::kIndexes, calendar::kChecks},
    {"schedule_changes", schedule_change::kColumns, schedule_change::kIndexes,
     schedule_change::kChecks},
    {"job_log", log_line::kColumns, log_line::kIndexes, log_line::kChecks},
    {"removed_schedules", removed_schedule::kColumns, removed_schedule::kIndexes,
     removed_schedule::kChecks},
    {"job_positions", job_position::kColumns, job_position::kIndexes, job_position::kChecks},
    {"ranges", range::kColumns, range::kIndexes, range::kChecks},
}};

constexpr const Layout& layout_of(Table table) { return kLayouts[static_cast<int>(table)]; }

static_assert(
    [] {
        for (const Layout& layout : kLayouts) {
            int slot = 0;
            for (const AnyColumn& column : layout.columns) {
                if (column.slot != slot++ || slot > kMostColumns) {
                    return false;
                }
            }
        }
        return true;
    }(),
    "each kColumns must list its table's columns in the order of their slots");

}  // namespace recur::table
