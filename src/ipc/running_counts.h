// For a key of a wide limit, a number that is at least that of its running jobs. While it leaves a
// place free, nobody has to count them.
//
// A count of the rows sets it, each start raises it, and an end lowers it when it commits. The
// first two happen under the key's lock. An end may overlap with a count:
//
//     session 1                           session 2
//     ends job A, and notes version 4
//     commits
//                                         counts without A, and stores that as version 5
//     finds version 5, and lowers nothing
//
// Had session 2 counted A, the number would stay too high by one. So it does after a start that is
// rolled back, and an end that is prepared. That only brings the next count forward.
#pragma once

#include "pg/postgres.h"

namespace recur::ipc::running_counts {

// `hash` starts from `seed`, so a direct write changes both (direct_writes.h).
struct Name {
    uint64 seed;
    uint64 hash;
};

void request_memory();

// Less the jobs that this transaction has ended.
std::optional<int64> at_most(Name name);

// `counted` is how many this transaction finds, the uncommitted ones of others included.
void set(Name name, int64 counted);

void note_start(Name name);
void note_end(Name name);

}  // namespace recur::ipc::running_counts
