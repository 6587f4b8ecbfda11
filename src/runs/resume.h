// What a person does about a job that has not succeeded. For a first job that has itself succeeded,
// it is done to the failed jobs of its run or, if there are none, to the cancelled ones. `check`
// sees the row before each lock on it. Both return false if there was nothing to do.
#pragma once

#include "gates/store.h"

namespace recur::runs {

using namespace gates;

bool retry(Store& store, Row& job, void (*check)(const Row&));

bool mark_done(Store& store, Row& job, void (*check)(const Row&), std::string_view result);

}  // namespace recur::runs
