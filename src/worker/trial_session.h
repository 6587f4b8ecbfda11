// Making the session of recur.try_run()'s caller stand in for an executor's, one job at a time.
//
//     Borrowed session = borrow();    just before the trial's subtransaction
//     enter(session, search_path);    the owner's settings, and a role that cannot change
//     ...the job's code...
//     leave(session);                 what its commit and a reset would do
//     give_back(session);             after that subtransaction, however it has ended
#pragma once

#include "pg/postgres.h"

namespace recur::worker::trial_session {

// What the caller had.
struct Borrowed {
    Oid user;
    int security_context;
    List* login_settings;  // those that an executor of the user's has
    List* temporary_objects;
    List* prepared_statements;
    List* cursors;
    List* withheld_cursors;
    List* advisory_locks;
    int settings_level;
};

Borrowed borrow();
void give_back(const Borrowed& session);

// `search_path` is the job's, and may be null.
void enter(Borrowed& session, const char* search_path);
void leave(const Borrowed& session);

// The part of leave() that the rollback after an error does not see to.
void drop_what_survives_rollback(const Borrowed& session);

// Makes COMMIT and PREPARE TRANSACTION raise, until this transaction has been rolled back.
void forbid_commit();

}  // namespace recur::worker::trial_session
