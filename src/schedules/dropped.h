// The occurrences that max_backfill has dropped. `unfilled` of their row in recur.skips covers them
// all at first, and each rerun that succeeds takes its period out.
#pragma once

#include "gates/gate.h"

namespace recur::schedules {

extern const gates::Watcher& kDroppedOccurrences;

// For a row of recur.skips that is about to be written. `earlier_last_at` is where it ended, if it
// is being extended.
void note_dropped(table::Row& skip, std::optional<WallTime> earlier_last_at);

// Hands those of a removed schedule to the namesake that takes its place.
void inherit_dropped(table::Store& store, int64 removed_id, int64 schedule_id);

}  // namespace recur::schedules
