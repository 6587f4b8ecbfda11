// Running a job's SQL in this process as a client's would be, and cleaning up after it.
//
//     open()                                      once, after connecting
//     begin_job()                                 for each job, or batch
//         begin_transaction(), run(), commit()    the job is marked between the last two
//         reset()                                 also after an error, which is recorded next
//     end_job()
//     go_idle()                                   when no other job follows at once
#pragma once

#include "table/row.h"

namespace recur::worker::session {

// Leaves the process if the owner's login would fail.
void open();

// What it points to must last until end_job().
struct Job {
    int64 id;  // of a batch, its first job's
    int32 attempt;
    const char* step;            // null unless it is a step's job
    const char* search_path;     // the schemas that its command was given with, or null
    const table::Row* position;  // null unless an earlier attempt has left one
};

// Call these outside a transaction.
void begin_job(const Job& job);
void end_job();
void go_idle();

void begin_transaction();

// Starts in a transaction that has done nothing yet, and ends in the job's last one, with all of
// the job's code run and only the commit left. From then until commit(), the job's time limits
// stand still. `payload` is $1. Returns the command tag, in MessageContext.
const char* run(const char* sql, std::optional<Datum> payload, Oid payload_type = JSONBOID);

void commit();

// Runs one statement of `sql` in the present transaction, under statement_timeout, and discards its
// rows. It needs no job, and so also serves a companion's worker.
QueryCompletion execute(RawStmt* statement, const char* sql, ParamListInfo parameters);

// Makes the session as good as new, unless it is spent. Call it outside a transaction.
void reset();

// Whether the next job needs a new process. Ask after run(), before claiming that job.
bool is_spent();

// Code that runs at commit can still spend the session, so call this before every job.
void leave_if_spent();

}  // namespace recur::worker::session
