// The commits that a job makes by itself, each of which also records how far the job has got.
//
// The position (job/position.h) is written from the pre-commit event, because a procedure or a
// VACUUM commits without coming back to us. What and how far thus commit together or not at all:
//
//     INSERT INTO a ...; COMMIT; INSERT INTO b ...
//
//     attempt 1    inserts into a, writes statements = 1, commits, inserts into b, and crashes
//     attempt 2    reads statements = 1, passes over the first INSERT, inserts into b, succeeds
//
// A procedure that has committed a write can neither be passed over nor called again, so until it
// has finished the position holds an obstacle. So it does while the session has something that the
// next attempt would lack (worker/session_state.h). PostgreSQL's own statements that commit on
// their way, such as VACUUM, are made to be run again.
#pragma once

#include "gates/store.h"
#include "pg/command.h"

namespace recur::worker::commits {

// Once for the process.
void watch();

// For the attempt of that number. `position` may be null, and must last until end().
void begin(int64 job_id, int32 number, const jobs::Row* position);
void end();

struct Start {
    int statements;      // to pass over, but for those that set up the session
    const char* result;  // if that is all of them
    List* new_indexes;   // the names of those that an earlier attempt may have left invalid
};

// In the job's first transaction. Raises if the job cannot go on. Commits are recorded from here
// until end_command().
Start begin_command(List* statements);
void end_command();

// After an error, which has left no time for end_command().
void stop();

// Around each statement that is run. `result` is needed for the last one only.
void begin_statement(const Node* statement, int index, pg::StatementKind kind);
void end_statement(const Node* statement, const char* result);

// After a procedure: whether all that it has written has committed, while the position still says
// that it has not finished. A commit, which then has nothing else to commit, puts that right.
bool is_procedure_settled();

// The delay that the command has asked for, also in the part that an earlier attempt committed.
std::optional<Duration> snooze();

// In the transaction that ends the attempt, with the job's row locked.
void note_success(gates::Store& store, const jobs::Row& job);
void note_snooze(gates::Store& store, const jobs::Row& job);
void note_failure(gates::Store& store, const jobs::Row& job);

}  // namespace recur::worker::commits
