// So that no priority starves, one start in kReliefEvery goes to the job that has been due longest,
// if that is more than kLongWait. This holds among an owner's ready jobs, and among the jobs that
// wait for one key of a limit.
#pragma once

#include "base/time.h"

namespace recur::jobs {

constexpr uint32_t kReliefEvery = 20;
constexpr Duration kLongWait = 60s;

}  // namespace recur::jobs
