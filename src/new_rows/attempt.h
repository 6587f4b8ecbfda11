// An attempt of a job that is given new rows.
#pragma once

#include "gates/store.h"

namespace recur::new_rows {

constexpr const char* kNoRowsResult = "no new rows";

enum class Start {
    with_rows,  // the command runs once the range is committed
    no_rows,    // the job succeeds without it
    too_early,  // its range was taken away, so it must go back through the gates
};

// Fixes the job's range, unless an earlier attempt has. It reads the table as the current user, and
// raises if the table or its sequence is no longer fit.
Start fix_range(gates::Store& store, int64 job_id);

// For recur.try_run(), whose job has no range. It reads and raises in the same way.
bool has_rows_past_bookmark(gates::Store& store, const table::Row& job);

// A snooze starts the command from the top, so a job either reads its rows or snoozes. These raise
// for whichever comes second.
void before_reading(gates::Store& store, const table::Row& job);
void before_snooze(gates::Store& store, const table::Row& job);

// The job itself, or for a step the first job of its run. Nothing unless that takes new rows.
std::optional<table::Row> find_taker(gates::Store& store, const table::Row& job);

}  // namespace recur::new_rows
