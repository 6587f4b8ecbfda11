// Hints about the queues of outside workers, in shared memory. Any of them may be lost.
//
// recur.claim() runs in many sessions, so the place where a queue's first job is cannot be kept in
// a process as an executor's is. It is kept here. A transaction that makes an earlier job ready
// rewinds it after its commit. A claim that has found the first job further on advances it, but not
// past anything that was announced since that claim read the hint.
//
// The same commits leave the names of their queues for the database's scheduler to notify.
#pragma once

#include "ipc/lane.h"

namespace recur::ipc::queues {

using Name = std::array<char, 256>;

void request_memory();

// A hash of this database, a queue and an owner.
uint64 lane_of(std::string_view queue, Oid owner);

// What the current transaction has done to the queues.
void note_ready(std::string_view queue, Oid owner, int priority, Position job);
void note_removal();
void note_unknown_change();

// For a change that has been committed without a note.
void forget_all();

struct Hint {
    Positions from;
    uint64 lane;
    uint64 turn;  // 0 if the reader may not update it
};

// Call this before the scan takes its snapshot.
Hint read_hint(std::string_view queue, Oid owner);
void update_hint(const Hint& read, const Positions& first_jobs);

// Adds the names of this database's changed queues to a list. False if some have been lost.
bool take_changed(List*& names);

}  // namespace recur::ipc::queues
