// How far a job has got that commits by itself: its row in recur.job_positions.
//
// The executor writes the row in the job's own commits (see worker/commits.h), so it agrees with
// what has committed through any crash. Most jobs never have one, and a job that succeeds has none.
//
//     INSERT INTO paid VALUES (1);    statements = 1, in the commit before the VACUUM
//     VACUUM paid;                    statements = 2, in the VACUUM's last commit
//     CALL bill();                    an obstacle, in the procedure's first commit of a write
//
// Each function takes a row of recur.jobs. Those that write need it locked, or running here.
#pragma once

#include "job/transition.h"
#include "table/store.h"

namespace recur::jobs::position {

using table::Row;
using table::Store;

std::optional<Row> find(Store& store, const Row& job);

// The job's position, locked, or else a new one at the top that save() will insert.
Row open(Store& store, const Row& job);
void save(Store& store, Row& position);
void forget(Store& store, const Row& job);

// Takes it back to before the first statement.
void rewind(Row& position);

bool has_written(Store& store, const Row& job);

// Whether it is in the middle of its command, which must then stay as it is.
bool is_part_way(Store& store, const Row& job);

// When an attempt ends without success, the steps of this attempt and later ones are dropped.
// Nothing if the job is to go on from where it is, and so keeps them.
std::optional<int32> first_attempt_to_undo(Store& store, const Row& job);

// Why it cannot go on by itself, as a clause. Null if it can.
const char* obstacle(const Row& position);
const char* obstacle_of_job(Store& store, const Row& job);

// Whether it has had one, and someone has decided that it goes on.
bool is_overruled(const Row& position);

// The hint for a failed attempt's error. `hint` is the error's own, and may be null.
const char* add_obstacle_to(const char* hint, Store& store, const Row& job);

// For an event that is about to be written. recur.retry() is a person's decision to go on in spite
// of an obstacle.
void follow(Store& store, Row& job, Event::Kind event);

// Changes whenever the server's unlogged tables are emptied.
const char* unlogged_epoch();

}  // namespace recur::jobs::position
