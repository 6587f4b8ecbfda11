// Reading how the jobs of a step stand. Nothing is counted, so a wide step costs no more than one
// job.
#pragma once

#include "job/steps.h"

namespace recur::gates {

struct Tally {
    bool unfinished = false;
    bool unsure = false;  // other transactions are changing all the unfinished ones
    bool failed = false;
    bool cancelled = false;
    bool skipped = false;
};

// Sets `unfinished` and `unsure` alone.
Tally look_for_unfinished(table::Store& store, const table::Keys& keys);

Tally tally_of(table::Store& store, const table::Row& step);

inline bool was_last_seen(const table::Row& step, jobs::State state) {
    return step.get(step::state) == name_of(state);
}

}  // namespace recur::gates
