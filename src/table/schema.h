// The columns and indexes of src/install/21_tables.sql.
#pragma once

#include "table/row.h"

namespace recur::store {

using Text = Column<std::string_view>;
using Instant = Column<WallTime>;
using Length = Column<const Interval*>;

struct Index {
    Table table;
    const char* name;
};

// What is to be run, and how patiently. Schedules and jobs both have it.
struct WorkColumns {
    Text command;
    Text handler;
    Text queue;
    Column<Datum> payload;
    Column<int32> max_attempts;
    Length retry_delay;
    Length timeout;
};

namespace schedules {
constexpr Column<int64> id{0};
constexpr Text name{1};
constexpr Text cron{2};
constexpr Text time_zone{3};
constexpr Instant next_fire_at{4};
constexpr Column<bool> paused{5};
constexpr Column<Datum> owner{6};
constexpr Text command{7};
constexpr Text handler{8};
constexpr Text queue{9};
constexpr Column<Datum> payload{10};
constexpr Text catch_up{11};
constexpr Column<int32> max_backfill{12};
constexpr Text overlap{13};
constexpr Column<int32> max_attempts{14};
constexpr Length retry_delay{15};
constexpr Length timeout{16};
constexpr Length expires_after{17};
constexpr Instant starts_at{18};
constexpr Instant last_due_at{19};
constexpr Column<bool> waiting{20};
constexpr Text problem{21};
constexpr WorkColumns work{command, handler, queue, payload, max_attempts, retry_delay, timeout};

constexpr Index by_id{Table::schedules, "schedules_pkey"};
constexpr Index by_name{Table::schedules, "schedules_name_key"};
constexpr Index due{Table::schedules, "schedules_due"};
constexpr Index broken{Table::schedules, "schedules_broken"};
}  // namespace schedules

namespace jobs {
constexpr Column<int64> id{0};
constexpr Column<int64> schedule_id{1};
constexpr Text schedule_name{2};
constexpr Column<Datum> owner{3};
constexpr Text state{4};
constexpr Instant scheduled_for{5};
constexpr Instant run_at{6};
constexpr Instant started_at{7};
constexpr Instant finished_at{8};
constexpr Column<int32> attempt{9};
constexpr Column<int32> max_attempts{10};
constexpr Text result{11};
constexpr Text last_error{12};
constexpr Text command{13};
constexpr Text handler{14};
constexpr Text queue{15};
constexpr Column<Datum> payload{16};
constexpr Text unique_key{17};
constexpr Length retry_delay{18};
constexpr Length timeout{19};
constexpr Instant expires_at{20};
constexpr Instant lease_expires_at{21};
constexpr Column<bool> manual{22};
constexpr Column<bool> urgent{23};
constexpr Column<bool> held{24};
constexpr Column<bool> kept{25};
constexpr WorkColumns work{command, handler, queue, payload, max_attempts, retry_delay, timeout};

constexpr Index by_id{Table::jobs, "jobs_pkey"};
constexpr Index ready{Table::jobs, "jobs_ready"};
constexpr Index queued{Table::jobs, "jobs_queued"};
constexpr Index running{Table::jobs, "jobs_running"};
constexpr Index expiring{Table::jobs, "jobs_expiring"};
constexpr Index by_unique_key{Table::jobs, "jobs_unique_key"};
constexpr Index unfinished{Table::jobs, "jobs_unfinished"};
constexpr Index history{Table::jobs, "jobs_history"};
constexpr Index aging{Table::jobs, "jobs_aging"};
constexpr Index kept_history{Table::jobs, "jobs_kept"};
}  // namespace jobs

namespace job_errors {
constexpr Column<int64> job_id{0};
constexpr Column<int32> attempt{1};
constexpr Instant failed_at{2};
constexpr Text sqlstate{3};
constexpr Text message{4};
constexpr Text detail{5};
constexpr Text hint{6};
constexpr Text context{7};

constexpr Index by_job{Table::job_errors, "job_errors_pkey"};
}  // namespace job_errors

namespace skips {
constexpr Column<int64> schedule_id{0};
constexpr Text schedule_name{1};
constexpr Column<Datum> owner{2};
constexpr Instant first_at{3};
constexpr Instant last_at{4};
constexpr Column<int64> count{5};
constexpr Text reason{6};
constexpr Instant recorded_at{7};
constexpr Column<bool> kept{8};

constexpr Index history{Table::skips, "skips_pkey"};
constexpr Index aging{Table::skips, "skips_aging"};
constexpr Index kept_history{Table::skips, "skips_kept"};
}  // namespace skips

namespace requests {
constexpr Column<Datum> id{0};
constexpr Text action{1};
constexpr Column<int64> job_id{2};
constexpr Column<int64> schedule_id{3};

constexpr Index by_id{Table::requests, "requests_pkey"};
constexpr Index by_job{Table::requests, "requests_cancel"};
}  // namespace requests

struct TableLayout {
    const char* name;
    std::string_view column_types;  // a letter for each, as in type_letter()
};

// In the order of Table.
constexpr std::array<TableLayout, kTableCount> kLayouts{{
    {"schedules", "Ltttzbrtttjtitivvvzzbt"},
    {"jobs", "LLtrtzzzziitttttjtvvzzbbbb"},
    {"job_errors", "Lizttttt"},
    {"skips", "LtrzzLtzb"},
    {"requests", "utLL"},
}};

}  // namespace recur::store
