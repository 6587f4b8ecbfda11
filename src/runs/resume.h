// What a person does about a job that has not succeeded. `check` sees the row before each lock on
// it. Both return false if there was nothing to do.
#pragma once

#include "gates/store.h"

namespace recur::runs {

using namespace gates;

// recur.retry(). For a first job that has succeeded, it is for the jobs of its run.
bool retry(Store& store, Row& job, void (*check)(const Row&));

}  // namespace recur::runs
