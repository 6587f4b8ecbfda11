// The options of a schedule, in one table that serves schedule(), alter_schedule(), enqueue(),
// step() and the change log. A *definition* is a row of recur.schedules that holds their values,
// whether or not it is ever stored. An option's argument has the name of its column.
#pragma once

#include "job/job.h"
#include "pg/policy.h"

namespace recur::jobs {

namespace overlap {
constexpr std::string_view wait = "wait";
constexpr std::string_view forbid = "forbid";
constexpr std::string_view allow = "allow";
}  // namespace overlap

// How api/options.cpp checks an argument.
enum class Check : uint8 {
    none,
    zone,
    choice,
    count,  // from 1 to `most`
    max_backfill,
    duration,  // above zero
    delay,     // zero or more
    instant,
    name,
    key,
    command,
    handler,
    failure_handler,
    payload,
    names,
};

enum class Purpose : uint8 {
    other,
    timing,   // it decides which occurrences there are
    work,     // exactly one of these is given
    context,  // no argument: it comes from the session that gives a command
};

struct Option {
    const table::AnyColumn* column;
    const table::AnyColumn* job_column;  // null unless jobs copy it
    const char* fallback;                // its default, as text; null for NULL
    Check check;
    Purpose purpose = Purpose::other;
    pg::Choices choices{};
    int32 most = PG_INT32_MAX;

    [[nodiscard]] const char* name() const { return column->name; }
};

// clang-format off
inline constexpr std::array<Option, 27> kOptions{{
    {&schedule::cron,          nullptr,            nullptr,      Check::none, Purpose::timing},
    {&schedule::time_zone,     nullptr,            "UTC",        Check::zone, Purpose::timing},
    {&schedule::starts_at,     nullptr,            nullptr,      Check::instant, Purpose::timing},
    {&schedule::ends_at,       nullptr,            nullptr,      Check::instant, Purpose::timing},
    {&schedule::calendar,      nullptr,            nullptr,      Check::name, Purpose::timing},
    {&schedule::when_closed,   nullptr,            "skip",       Check::choice, Purpose::timing,
                                                                 {"skip", "next", "previous"}},
    {&schedule::catch_up,      nullptr,            "skip",       Check::choice, Purpose::other,
                                                                 pg::kCatchUpChoices},
    {&schedule::max_backfill,  nullptr,            "100",        Check::max_backfill},
    {&schedule::overlap,       nullptr,            "wait",       Check::choice, Purpose::other,
                                                                 {overlap::wait, overlap::forbid,
                                                                  overlap::allow}},
    {&schedule::expires_after, nullptr,            nullptr,      Check::duration},
    {&schedule::spread,        nullptr,            nullptr,      Check::duration},
    {&schedule::retention,     nullptr,            nullptr,      Check::delay},
    {&schedule::expect_every,  nullptr,            nullptr,      Check::duration},
    {&schedule::after,         nullptr,            nullptr,      Check::names},
    {&schedule::new_rows_of,   &job::new_rows_of,             nullptr,      Check::none},
    {&schedule::max_attempts,  &job::max_attempts, "3",          Check::count},
    {&schedule::retry_delay,   &job::retry_delay,  "10 seconds", Check::delay},
    {&schedule::timeout,       &job::timeout,      nullptr,      Check::duration},
    {&schedule::priority,      &job::priority,     "3",          Check::count, Purpose::other, {},
                                                                 ipc::kPriorityLevels},
    {&schedule::limit_name,    &job::limit_name,   nullptr,      Check::name},
    {&schedule::limit_key,     &job::limit_key,    nullptr,      Check::key},
    {&schedule::payload,       &job::payload,      "{}",         Check::payload},
    {&schedule::command,       &job::command,      nullptr,      Check::command, Purpose::work},
    {&schedule::handler,       &job::handler,      nullptr,      Check::handler, Purpose::work},
    {&schedule::queue,         &job::queue,        nullptr,      Check::name, Purpose::work},
    {&schedule::search_path,   &job::search_path,  nullptr,      Check::none, Purpose::context},
    {&schedule::on_failure,    &job::on_failure,   nullptr,      Check::failure_handler},
}};
// clang-format on

// It lasts as long as the process.
NullableDatum default_of(const Option& option);

Row default_definition();

// The same from another job.
void copy_work(Row& job, const Row& other);

// A pending job with the options that jobs copy.
Row job_from(const Row& definition, Datum owner, WallTime run_at);

// Gives a job the options of a definition, but for those that are part of its Life.
void copy_options(Row& job, const Row& definition);

}  // namespace recur::jobs
