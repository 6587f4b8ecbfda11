// Giving each row of a table to exactly one run that succeeds.
//
// Ids are given out in order, but their rows commit in any. nextval() holds a lock on the sequence
// until its transaction ends, and that shows who may still commit one:
//
//     writer 1           writer 2           the review of the writers gate
//     takes id 7
//                        takes id 8
//                        commits
//                                           reads the sequence: the horizon is 8
//                                           notes who holds its lock: writer 1
//                        takes id 9
//     commits
//                                           looks again: writer 1 has gone, so it releases the job
//
// The job's snapshot is younger than that, and sees all that there will ever be up to 8. Writer 2
// is not waited for, since it took 9 after the sequence was read. No lock is taken that a writer
// could meet.
//
// The executor then fixes the range (attempt.h). When the run succeeds, the same transaction moves
// the bookmark (bookmarks.h), or leaves a request if the schedule is locked. The next job's review
// settles that first, so it never starts from a stale bookmark.
#pragma once

#include "gates/store.h"

namespace recur::new_rows {

// Behind the turn gate. It lets a job through once it has a safe range, or to fail with the reason
// why it can have none.
extern const gates::Gate& kWritersGate;
constexpr jobs::Blocker kWriters = "writers";

// Where the writers gate puts a job while another run holds the next rows. It is in front of the
// turn gate, since the job must not keep the turn that the other run needs.
extern const gates::Gate& kBookmarkGate;
constexpr jobs::Blocker kBookmark = "bookmark";

}  // namespace recur::new_rows
