// Every table, column and index that src/install creates. Each table's names are in a namespace of
// their own, as in job::state and job::by_id.
//
// Columns are bound by name, and an index is used only if its definition is the one given here.
// The library also runs on the tables of 0.1.0. There a later column reads as its `absent_as`, and
// a later index is empty, unless an earlier one is named to stand in for it.
#pragma once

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
    Version since = Version::v0_1;
    const Index* earlier = nullptr;
};

constexpr Version k0_2 = Version::v0_2;

}  // namespace recur::table

namespace recur::schedule {
using namespace table;
inline constexpr Bigint id{{0, "id", INT8OID}};
inline constexpr Text name{{1, "name", TEXTOID}};
inline constexpr Text cron{{2, "cron", TEXTOID}};
inline constexpr Text time_zone{{3, "time_zone", TEXTOID}};
inline constexpr Time next_fire_at{{4, "next_fire_at", TIMESTAMPTZOID}};
inline constexpr Flag paused{{5, "paused", BOOLOID}};
inline constexpr Opaque owner{{6, "owner", kRoleType}};
inline constexpr Text command{{7, "command", TEXTOID}};
inline constexpr Text handler{{8, "handler", TEXTOID}};
inline constexpr Text queue{{9, "queue", TEXTOID}};
inline constexpr Opaque payload{{10, "payload", JSONBOID}};
inline constexpr Text catch_up{{11, "catch_up", TEXTOID}};
inline constexpr Integer max_backfill{{12, "max_backfill", INT4OID}};
inline constexpr Text overlap{{13, "overlap", TEXTOID}};
inline constexpr Integer max_attempts{{14, "max_attempts", INT4OID}};
inline constexpr Length retry_delay{{15, "retry_delay", INTERVALOID}};
inline constexpr Length timeout{{16, "timeout", INTERVALOID}};
inline constexpr Length expires_after{{17, "expires_after", INTERVALOID}};
inline constexpr Time starts_at{{18, "starts_at", TIMESTAMPTZOID}};
inline constexpr Time last_due_at{{19, "last_due_at", TIMESTAMPTZOID}};
inline constexpr Flag waiting{{20, "waiting", BOOLOID}};
inline constexpr Text problem{{21, "problem", TEXTOID}};
inline constexpr Integer priority{{22, "priority", INT4OID, k0_2, "3"}};
inline constexpr Text limit_name{{23, "limit_name", TEXTOID, k0_2}};
inline constexpr Text limit_key{{24, "limit_key", TEXTOID, k0_2}};
inline constexpr Text on_failure{{25, "on_failure", TEXTOID, k0_2}};
inline constexpr Text calendar{{26, "calendar", TEXTOID, k0_2}};
inline constexpr Text when_closed{{27, "when_closed", TEXTOID, k0_2, "skip"}};
inline constexpr Time ends_at{{28, "ends_at", TIMESTAMPTZOID, k0_2}};
inline constexpr Length spread{{29, "spread", INTERVALOID, k0_2}};
inline constexpr Length retention{{30, "retention", INTERVALOID, k0_2}};
inline constexpr Length expect_every{{31, "expect_every", INTERVALOID, k0_2}};
inline constexpr Time watched_since{{32, "watched_since", TIMESTAMPTZOID, k0_2}};
inline constexpr Bigint predecessor_id{{33, "predecessor_id", INT8OID, k0_2}};
inline constexpr Flag out_of_turn{{34, "out_of_turn", BOOLOID, k0_2, "true"}};
inline constexpr std::array<AnyColumn, 35> kColumns{
    id,           name,         cron,          time_zone,      next_fire_at, paused,
    owner,        command,      handler,       queue,          payload,      catch_up,
    max_backfill, overlap,      max_attempts,  retry_delay,    timeout,      expires_after,
    starts_at,    last_due_at,  waiting,       problem,        priority,     limit_name,
    limit_key,    on_failure,   calendar,      when_closed,    ends_at,      spread,
    retention,    expect_every, watched_since, predecessor_id, out_of_turn};

inline constexpr Index by_id{Table::schedules, "schedules_pkey", "UNIQUE (id)"};
inline constexpr Index by_name{Table::schedules, "schedules_name_key", "UNIQUE (name)"};
inline constexpr Index due{Table::schedules, "schedules_due",
                           "(next_fire_at, id) WHERE next_fire_at IS NOT NULL AND NOT paused AND "
                           "NOT waiting AND problem IS NULL"};
inline constexpr Index broken{Table::schedules, "schedules_broken",
                              "(id) WHERE problem IS NOT NULL"};
inline constexpr Index all_waiting{Table::schedules, "schedules_waiting", "(id) WHERE waiting",
                                   k0_2};
inline constexpr Index successors{Table::schedules, "schedules_successors",
                                  "(predecessor_id) WHERE predecessor_id IS NOT NULL", k0_2};
inline constexpr Index retaining{Table::schedules, "schedules_retaining",
                                 "(id) WHERE retention IS NOT NULL", k0_2};
inline constexpr Index by_limit{Table::schedules, "schedules_by_limit",
                                "(limit_name) WHERE limit_name IS NOT NULL", k0_2};
inline constexpr Index by_calendar{Table::schedules, "schedules_by_calendar",
                                   "(calendar, id) WHERE calendar IS NOT NULL", k0_2};
inline constexpr std::array kIndexes{&by_id,      &by_name,   &due,      &broken,     &all_waiting,
                                     &successors, &retaining, &by_limit, &by_calendar};
}  // namespace recur::schedule

namespace recur::job {
using namespace table;
inline constexpr Bigint id{{0, "id", INT8OID}};
inline constexpr Bigint schedule_id{{1, "schedule_id", INT8OID}};
inline constexpr Text schedule_name{{2, "schedule_name", TEXTOID}};
inline constexpr Opaque owner{{3, "owner", kRoleType}};
inline constexpr Text state{{4, "state", TEXTOID}};
inline constexpr Time scheduled_for{{5, "scheduled_for", TIMESTAMPTZOID}};
inline constexpr Time run_at{{6, "run_at", TIMESTAMPTZOID}};
inline constexpr Time started_at{{7, "started_at", TIMESTAMPTZOID}};
inline constexpr Time finished_at{{8, "finished_at", TIMESTAMPTZOID}};
inline constexpr Integer attempt{{9, "attempt", INT4OID}};
inline constexpr Integer max_attempts{{10, "max_attempts", INT4OID}};
inline constexpr Text result{{11, "result", TEXTOID}};
inline constexpr Text last_error{{12, "last_error", TEXTOID}};
inline constexpr Text command{{13, "command", TEXTOID}};
inline constexpr Text handler{{14, "handler", TEXTOID}};
inline constexpr Text queue{{15, "queue", TEXTOID}};
inline constexpr Opaque payload{{16, "payload", JSONBOID}};
inline constexpr Text unique_key{{17, "unique_key", TEXTOID}};
inline constexpr Length retry_delay{{18, "retry_delay", INTERVALOID}};
inline constexpr Length timeout{{19, "timeout", INTERVALOID}};
inline constexpr Time expires_at{{20, "expires_at", TIMESTAMPTZOID}};
inline constexpr Time lease_expires_at{{21, "lease_expires_at", TIMESTAMPTZOID}};
inline constexpr Flag manual{{22, "manual", BOOLOID}};
inline constexpr Flag urgent{{23, "urgent", BOOLOID}};
inline constexpr Flag held{{24, "held", BOOLOID}};
inline constexpr Flag kept{{25, "kept", BOOLOID}};
inline constexpr Integer priority{{26, "priority", INT4OID, k0_2, "3"}};
inline constexpr Text limit_name{{27, "limit_name", TEXTOID, k0_2}};
inline constexpr Text limit_key{{28, "limit_key", TEXTOID, k0_2}};
inline constexpr Text blocked_by{{29, "blocked_by", TEXTOID, k0_2}};
inline constexpr Bigint run_id{{30, "run_id", INT8OID, k0_2}};
inline constexpr Text step{{31, "step", TEXTOID, k0_2}};
inline constexpr Opaque output{{32, "output", JSONBOID, k0_2}};
inline constexpr Text on_failure{{33, "on_failure", TEXTOID, k0_2}};
inline constexpr Text run_state{{34, "run_state", TEXTOID, k0_2}};
inline constexpr Time run_finished_at{{35, "run_finished_at", TIMESTAMPTZOID, k0_2}};
inline constexpr Integer extra_attempts{{36, "extra_attempts", INT4OID, k0_2, "0"}};
inline constexpr std::array<AnyColumn, 37> kColumns{id,
                                                    schedule_id,
                                                    schedule_name,
                                                    owner,
                                                    state,
                                                    scheduled_for,
                                                    run_at,
                                                    started_at,
                                                    finished_at,
                                                    attempt,
                                                    max_attempts,
                                                    result,
                                                    last_error,
                                                    command,
                                                    handler,
                                                    queue,
                                                    payload,
                                                    unique_key,
                                                    retry_delay,
                                                    timeout,
                                                    expires_at,
                                                    lease_expires_at,
                                                    manual,
                                                    urgent,
                                                    held,
                                                    kept,
                                                    priority,
                                                    limit_name,
                                                    limit_key,
                                                    blocked_by,
                                                    run_id,
                                                    step,
                                                    output,
                                                    on_failure,
                                                    run_state,
                                                    run_finished_at,
                                                    extra_attempts};

inline constexpr Index by_id{Table::jobs, "jobs_pkey", "UNIQUE (id)"};
inline constexpr Index startable_0_1{
    Table::jobs, "jobs_ready",
    "(role_oid(owner), run_at, id) WHERE state = 'pending' AND NOT held AND queue IS NULL"};
inline constexpr Index startable{Table::jobs, "jobs_startable",
                                 "(role_oid(owner), priority, run_at, id) WHERE state = 'pending' "
                                 "AND NOT held AND queue IS NULL",
                                 k0_2, &startable_0_1};
inline constexpr Index claimable_0_1{
    Table::jobs, "jobs_queued",
    "(queue, run_at, id) WHERE queue IS NOT NULL AND state = 'pending' AND NOT held"};
inline constexpr Index claimable{Table::jobs, "jobs_claimable",
                                 "(queue, role_oid(owner), priority, run_at, id) WHERE queue IS "
                                 "NOT NULL AND state = 'pending' AND NOT held",
                                 k0_2, &claimable_0_1};
inline constexpr Index running{Table::jobs, "jobs_running",
                               "(lease_expires_at) WHERE state = 'running'"};
inline constexpr Index expiring{Table::jobs, "jobs_expiring",
                                "(expires_at) WHERE expires_at IS NOT NULL AND state = 'pending'"};
inline constexpr Index key_holder_0_1{
    Table::jobs, "jobs_unique_key",
    "UNIQUE (owner, unique_key) WHERE unique_key IS NOT NULL AND finished_at IS NULL"};
inline constexpr Index key_holder{
    Table::jobs, "jobs_key_holder",
    "UNIQUE (owner, unique_key) WHERE unique_key IS NOT NULL AND finished_at IS NULL AND "
    "blocked_by IS DISTINCT FROM 'unique_key'",
    k0_2, &key_holder_0_1};
inline constexpr Index key_followers{Table::jobs, "jobs_key_followers",
                                     "(owner, unique_key, id) WHERE blocked_by = 'unique_key'",
                                     k0_2};
inline constexpr Index turns_0_1{
    Table::jobs, "jobs_unfinished",
    "(schedule_id, held, urgent, id) WHERE schedule_id IS NOT NULL AND finished_at IS NULL"};
inline constexpr Index turns{Table::jobs, "jobs_turns",
                             "(schedule_id, blocked_by, urgent, id) WHERE schedule_id IS NOT NULL "
                             "AND finished_at IS NULL AND run_id IS NULL",
                             k0_2, &turns_0_1};
inline constexpr Index history_0_1{
    Table::jobs, "jobs_history",
    "(schedule_id, id) WHERE schedule_id IS NOT NULL AND finished_at IS NOT NULL"};
inline constexpr Index history{Table::jobs, "jobs_by_schedule",
                               "(schedule_id, id) WHERE schedule_id IS NOT NULL AND finished_at IS "
                               "NOT NULL AND run_id IS NULL",
                               k0_2, &history_0_1};
inline constexpr Index aging_0_1{Table::jobs, "jobs_aging",
                                 "(finished_at) WHERE finished_at IS NOT NULL AND NOT kept"};
inline constexpr Index aging{
    Table::jobs, "jobs_by_age",
    "(finished_at) WHERE finished_at IS NOT NULL AND NOT kept AND run_id IS NULL", k0_2,
    &aging_0_1};
inline constexpr Index kept_history{Table::jobs, "jobs_kept", "(schedule_id, id) WHERE kept"};
inline constexpr Index limit_running{
    Table::jobs, "jobs_limit_running",
    "(limit_name, limit_key) WHERE limit_name IS NOT NULL AND state = 'running'", k0_2};
inline constexpr Index limit_pending{
    Table::jobs, "jobs_limit_pending",
    "(limit_name, blocked_by, limit_key, queue, role_oid(owner), priority, run_at, id) WHERE "
    "limit_name IS NOT NULL AND state = 'pending'",
    k0_2};
inline constexpr Index open_runs{
    Table::jobs, "jobs_open_runs",
    "(schedule_id, id) WHERE run_state IS NOT NULL AND run_finished_at IS NULL", k0_2};
inline constexpr Index by_run{Table::jobs, "jobs_by_run", "(run_id, step) WHERE run_id IS NOT NULL",
                              k0_2};
inline constexpr Index step_unfinished{
    Table::jobs, "jobs_step_unfinished",
    "(run_id, step, blocked_by, id) WHERE run_id IS NOT NULL AND finished_at IS NULL", k0_2};
inline constexpr Index step_finished{
    Table::jobs, "jobs_step_finished",
    "(run_id, step, state) WHERE run_id IS NOT NULL AND finished_at IS NOT NULL", k0_2};
inline constexpr std::array kIndexes{
    &by_id,         &startable, &claimable, &running,         &expiring,     &key_holder,
    &key_followers, &turns,     &history,   &aging,           &kept_history, &limit_running,
    &limit_pending, &open_runs, &by_run,    &step_unfinished, &step_finished};
}  // namespace recur::job

namespace recur::job_error {
using namespace table;
inline constexpr Bigint job_id{{0, "job_id", INT8OID}};
inline constexpr Integer attempt{{1, "attempt", INT4OID}};
inline constexpr Time failed_at{{2, "failed_at", TIMESTAMPTZOID}};
inline constexpr Text sqlstate{{3, "sqlstate", TEXTOID}};
inline constexpr Text message{{4, "message", TEXTOID}};
inline constexpr Text detail{{5, "detail", TEXTOID}};
inline constexpr Text hint{{6, "hint", TEXTOID}};
inline constexpr Text context{{7, "context", TEXTOID}};
inline constexpr Time started_at{{8, "started_at", TIMESTAMPTZOID, k0_2}};
inline constexpr std::array<AnyColumn, 9> kColumns{job_id, attempt, failed_at, sqlstate,  message,
                                                   detail, hint,    context,   started_at};

inline constexpr Index by_job{Table::job_errors, "job_errors_pkey", "UNIQUE (job_id, attempt)"};
inline constexpr std::array kIndexes{&by_job};
}  // namespace recur::job_error

namespace recur::skip {
using namespace table;
inline constexpr Bigint schedule_id{{0, "schedule_id", INT8OID}};
inline constexpr Text schedule_name{{1, "schedule_name", TEXTOID}};
inline constexpr Opaque owner{{2, "owner", kRoleType}};
inline constexpr Time first_at{{3, "first_at", TIMESTAMPTZOID}};
inline constexpr Time last_at{{4, "last_at", TIMESTAMPTZOID}};
inline constexpr Bigint count{{5, "count", INT8OID}};
inline constexpr Text reason{{6, "reason", TEXTOID}};
inline constexpr Time recorded_at{{7, "recorded_at", TIMESTAMPTZOID}};
inline constexpr Flag kept{{8, "kept", BOOLOID}};
inline constexpr std::array<AnyColumn, 9> kColumns{
    schedule_id, schedule_name, owner, first_at, last_at, count, reason, recorded_at, kept};

inline constexpr Index history{Table::skips, "skips_pkey", "UNIQUE (schedule_id, first_at)"};
inline constexpr Index aging{Table::skips, "skips_aging", "(recorded_at) WHERE NOT kept"};
inline constexpr Index kept_history{Table::skips, "skips_kept",
                                    "(schedule_id, first_at) WHERE kept"};
inline constexpr std::array kIndexes{&history, &aging, &kept_history};
}  // namespace recur::skip

namespace recur::request {
using namespace table;
inline constexpr Opaque id{{0, "id", UUIDOID}};
inline constexpr Text action{{1, "action", TEXTOID}};
inline constexpr Bigint job_id{{2, "job_id", INT8OID}};
inline constexpr Bigint schedule_id{{3, "schedule_id", INT8OID}};
inline constexpr Bigint subject_id{{4, "subject_id", INT8OID, k0_2}};
inline constexpr Text limit_name{{5, "limit_name", TEXTOID, k0_2}};
inline constexpr Text limit_key{{6, "limit_key", TEXTOID, k0_2}};
inline constexpr Time due_at{{7, "due_at", TIMESTAMPTZOID, k0_2, "-infinity"}};
inline constexpr std::array<AnyColumn, 8> kColumns{id,         action,     job_id,    schedule_id,
                                                   subject_id, limit_name, limit_key, due_at};

inline constexpr Index by_id{Table::requests, "requests_pkey", "UNIQUE (id)"};
inline constexpr Index by_job{Table::requests, "requests_cancel",
                              "(job_id) WHERE job_id IS NOT NULL"};
inline constexpr Index due{Table::requests, "requests_due", "(due_at)", k0_2, &by_id};
inline constexpr Index by_limit{Table::requests, "requests_by_limit",
                                "(limit_name, limit_key, due_at) WHERE limit_name IS NOT NULL",
                                k0_2};
inline constexpr std::array kIndexes{&by_id, &by_job, &due, &by_limit};
}  // namespace recur::request

namespace recur::limit {
using namespace table;
inline constexpr Text name{{0, "name", TEXTOID}};
inline constexpr Opaque owner{{1, "owner", kRoleType}};
inline constexpr Integer max_running{{2, "max_running", INT4OID}};
inline constexpr Integer rate{{3, "rate", INT4OID}};
inline constexpr Length per{{4, "per", INTERVALOID}};
inline constexpr std::array<AnyColumn, 5> kColumns{name, owner, max_running, rate, per};

inline constexpr Index by_name{Table::limits, "limits_pkey", "UNIQUE (name)", k0_2};
inline constexpr std::array kIndexes{&by_name};
}  // namespace recur::limit

namespace recur::limit_start {
using namespace table;
inline constexpr Text limit_name{{0, "limit_name", TEXTOID}};
inline constexpr Text limit_key{{1, "limit_key", TEXTOID}};
inline constexpr Time started_at{{2, "started_at", TIMESTAMPTZOID}};
inline constexpr Bigint number{{3, "number", INT8OID}};
inline constexpr Time expires_at{{4, "expires_at", TIMESTAMPTZOID}};
inline constexpr std::array<AnyColumn, 5> kColumns{limit_name, limit_key, started_at, number,
                                                   expires_at};

inline constexpr Index by_key{Table::limit_starts, "limit_starts_pkey",
                              "UNIQUE (limit_name, limit_key, started_at, number)", k0_2};
inline constexpr Index expiring{Table::limit_starts, "limit_starts_expiring", "(expires_at)", k0_2};
inline constexpr std::array kIndexes{&by_key, &expiring};
}  // namespace recur::limit_start

namespace recur::step {
using namespace table;
inline constexpr Bigint run_id{{0, "run_id", INT8OID}};
inline constexpr Text name{{1, "name", TEXTOID}};
inline constexpr Opaque after{{2, "after", TEXTARRAYOID}};
inline constexpr Flag always{{3, "always", BOOLOID}};
inline constexpr Text state{{4, "state", TEXTOID}};
inline constexpr Integer jobs{{5, "jobs", INT4OID}};
inline constexpr Integer ordinal{{6, "ordinal", INT4OID}};
inline constexpr Bigint declared_by{{7, "declared_by", INT8OID}};
inline constexpr Integer declared_in{{8, "declared_in", INT4OID}};
inline constexpr Flag released{{9, "released", BOOLOID}};
inline constexpr Flag repeating{{10, "repeating", BOOLOID}};
inline constexpr std::array<AnyColumn, 11> kColumns{run_id,      name,     after,    always,
                                                    state,       jobs,     ordinal,  declared_by,
                                                    declared_in, released, repeating};

inline constexpr Index by_run{Table::steps, "steps_pkey", "UNIQUE (run_id, name)", k0_2};
inline constexpr Index by_declarer{Table::steps, "steps_by_declarer", "(declared_by)", k0_2};
inline constexpr std::array kIndexes{&by_run, &by_declarer};
}  // namespace recur::step

namespace recur::calendar {
using namespace table;
inline constexpr Text name{{0, "name", TEXTOID}};
inline constexpr Opaque owner{{1, "owner", kRoleType}};
inline constexpr Opaque closed{{2, "closed", DATEARRAYOID}};
inline constexpr Opaque weekend{{3, "weekend", INT4ARRAYOID}};
inline constexpr Opaque open{{4, "open", DATEARRAYOID}};
inline constexpr Integer valid_until{{5, "valid_until", DATEOID}};
inline constexpr std::array<AnyColumn, 6> kColumns{name, owner, closed, weekend, open, valid_until};

inline constexpr Index by_name{Table::calendars, "calendars_pkey", "UNIQUE (name)", k0_2};
inline constexpr std::array kIndexes{&by_name};
}  // namespace recur::calendar

namespace recur::schedule_change {
using namespace table;
inline constexpr Bigint schedule_id{{0, "schedule_id", INT8OID}};
inline constexpr Text schedule_name{{1, "schedule_name", TEXTOID}};
inline constexpr Time changed_at{{2, "changed_at", TIMESTAMPTZOID}};
inline constexpr Text changed_by{{3, "changed_by", TEXTOID}};
inline constexpr Text action{{4, "action", TEXTOID}};
inline constexpr Opaque old_values{{5, "old_values", JSONBOID}};
inline constexpr Opaque new_values{{6, "new_values", JSONBOID}};
inline constexpr Opaque owner{{7, "owner", kRoleType}};
inline constexpr Flag kept{{8, "kept", BOOLOID}};
inline constexpr std::array<AnyColumn, 9> kColumns{schedule_id, schedule_name, changed_at,
                                                   changed_by,  action,        old_values,
                                                   new_values,  owner,         kept};

inline constexpr Index history{Table::schedule_changes, "schedule_changes_pkey",
                               "UNIQUE (schedule_id, changed_at)", k0_2};
inline constexpr Index aging{Table::schedule_changes, "schedule_changes_aging",
                             "(changed_at) WHERE NOT kept", k0_2};
inline constexpr Index kept_history{Table::schedule_changes, "schedule_changes_kept",
                                    "(schedule_id, changed_at) WHERE kept", k0_2};
inline constexpr std::array kIndexes{&history, &aging, &kept_history};
}  // namespace recur::schedule_change

namespace recur::log_line {
using namespace table;
inline constexpr Bigint job_id{{0, "job_id", INT8OID}};
inline constexpr Integer attempt{{1, "attempt", INT4OID}};
inline constexpr Bigint line{{2, "line", INT8OID}};
inline constexpr Time logged_at{{3, "logged_at", TIMESTAMPTZOID}};
inline constexpr Text level{{4, "level", TEXTOID}};
inline constexpr Text message{{5, "message", TEXTOID}};
inline constexpr std::array<AnyColumn, 6> kColumns{job_id,    attempt, line,
                                                   logged_at, level,   message};

inline constexpr Index by_job{Table::job_log, "job_log_pkey", "UNIQUE (job_id, attempt, line)",
                              k0_2};
inline constexpr std::array kIndexes{&by_job};
}  // namespace recur::log_line

namespace recur::table {

// A view of one of the arrays above.
template <typename T>
struct Span {
    const T* first;
    int size;

    template <size_t N>
    constexpr Span(const std::array<T, N>& array) : first(array.data()), size(N) {}
    [[nodiscard]] constexpr const T* begin() const { return first; }
    [[nodiscard]] constexpr const T* end() const { return first + size; }
};

struct Layout {
    const char* name;
    Span<AnyColumn> columns;
    Span<const Index*> indexes;
    Version since = Version::v0_1;
};

// In the order of Table.
inline constexpr std::array<Layout, kTableCount> kLayouts{{
    {"schedules", schedule::kColumns, schedule::kIndexes},
    {"jobs", job::kColumns, job::kIndexes},
    {"job_errors", job_error::kColumns, job_error::kIndexes},
    {"skips", skip::kColumns, skip::kIndexes},
    {"requests", request::kColumns, request::kIndexes},
    {"limits", limit::kColumns, limit::kIndexes, k0_2},
    {"limit_starts", limit_start::kColumns, limit_start::kIndexes, k0_2},
    {"steps", step::kColumns, step::kIndexes, k0_2},
    {"calendars", calendar::kColumns, calendar::kIndexes, k0_2},
    {"schedule_changes", schedule_change::kColumns, schedule_change::kIndexes, k0_2},
    {"job_log", log_line::kColumns, log_line::kIndexes, k0_2},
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
