// The jobs that a removed schedule leaves undone.
#pragma once

#include "gates/store.h"

namespace recur::schedules {

using gates::Store;
using table::Row;

// Cancels a pending job because its schedule has been removed. Its occurrence has fired and is not
// due again, so it is marked as an open failure, for a namesake that promises to run every one.
void cancel_for_removal(Store& store, Row& job);

// Whether it is open only because of that.
bool is_left_by_removal(const Row& first);

}  // namespace recur::schedules
