// A promoted standby may lack its primary's last commits, and with them the ids that they drew.
// Someone outside may hold such an id, as an idempotency key, so it must not be given out again.
//
// Each promotion starts a new timeline. The sequence recur.jobs_timeline_seq holds the timeline on
// which job ids were last drawn, and the first session to find another moves the ids far ahead.
// Both changes are to sequences, so no rollback undoes them, and the ids' is logged first.
#pragma once

#include "pg/postgres.h"

namespace recur::replication {

// Call before drawing from `ids`. Once is enough for a process, since a primary keeps its timeline.
void skip_lost_ids(Oid ids, Oid timeline_sequence);

}  // namespace recur::replication
