// Rows of recur.schedules, and the jobs and skips that come from them.
#pragma once

#include "table/store.h"

namespace recur::store {

namespace overlap {
constexpr std::string_view wait = "wait";
constexpr std::string_view forbid = "forbid";
constexpr std::string_view allow = "allow";
}  // namespace overlap

std::optional<Row> find_schedule(Store& store, int64 id);
std::optional<Row> find_schedule(Store& store, std::string_view name);

// False if the name has been taken meanwhile.
bool insert_schedule(Store& store, Row& schedule);

// Writes a change to a locked row, and tells the scheduler when it is next due.
void save_schedule(Store& store, Row& schedule);

// Whether the scheduler should fire it when next_fire_at comes.
bool is_armed(const Row& schedule);

inline bool runs_one_at_a_time(const Row& schedule) {
    return schedule.get(schedules::overlap) != overlap::allow;
}

bool has_unfinished_job(Store& store, const Row& schedule);

Row job_for(const Row& schedule, WallTime occurrence);

// Gives a pending job the schedule's present definition.
void adopt_definition(Row& job, const Row& schedule);

struct SkippedRun {
    WallTime first_at;
    WallTime last_at;
    int64 count;
    std::string_view reason;
    std::optional<WallTime> follows;  // the occurrence just before first_at
};

void record_skips(Store& store, const Row& schedule, const SkippedRun& run);

}  // namespace recur::store
