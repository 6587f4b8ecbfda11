// A schedule's failed or expired run is an *open failure* until it is dealt with, and has
// is_open_failure set on its first job meanwhile. Its own success, by a retry or mark_done, always
// deals with it. So does the success of another run: under backfill one for the same occurrence,
// and under the other policies any that is not for an earlier one.
#pragma once

#include "gates/store.h"

namespace recur::runs {

extern const gates::Watcher& kOpenFailures;

// Hands those of a removed schedule to the namesake that takes its place, so that a deploy which
// unschedules and schedules does not make them vanish. False if it met a lock.
bool inherit_open_failures(gates::Store& store, int64 removed_id, int64 schedule_id,
                           table::Wait wait = table::Wait::yes);

}  // namespace recur::runs
