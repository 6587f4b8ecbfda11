// Where an index has only dead entries, so that scans can jump over them.
//
// While someone holds an old snapshot, PostgreSQL keeps the entry of each row that has left an
// index, and a scan visits them all. The store reads only the latest rows, so for it they have gone
// for good. A scan that meets many has its *range* watched: the entries that are equal in the
// index's leading columns. Later scans report the stretches in which they find nothing else.
//
// A writer may put an entry into a stretch while a scan is still finding it empty:
//
//     scan                                writer
//     reads: 7 inserts so far
//     passes place P, which is dead
//                                         inserts at P, and logs it as insert 8
//     reports the stretch
//     is shown insert 8, and splits it at P
//
// A writer logs after it has inserted, so an insert that the scan has counted is one that it meets.
#pragma once

#include "base/stretches.h"
#include "pg/postgres.h"

namespace recur::ipc::dead_entries {

// A scan's copy of what is known about a range.
struct Known {
    uint64 range;
    uint64 inserts;
    Stretches for_all;
    Stretches for_us;  // these rest on what the current transaction has deleted
};

void request_memory();

void watch(uint64 range);

// False if the range is not watched.
bool read(uint64 range, Known& known);

// Takes the inserts since it was read out of its stretches.
void catch_up(Known& known);

// For a stretch that was found under a snapshot taken after `basis` was read.
void report(const Known& basis, const Stretch& stretch, bool is_only_for_us);

void note_insert(uint64 range, const Place& place);

}  // namespace recur::ipc::dead_entries
