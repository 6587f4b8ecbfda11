// recur.try_run(): a job and its steps, run in the caller's transaction.
//
// The jobs are real rows, which are never committed, so the functions for inside a job need no
// second implementation. They pass the step gate and no other.
#pragma once

#include "table/row.h"

namespace recur::worker::trial {

// `first` is a pending job of the current user's that has not been inserted. `report` gets each job
// once it has succeeded. From here on, the transaction can only roll back.
void run(table::Row first, void (*report)(const table::Row& job, void* argument), void* argument);

}  // namespace recur::worker::trial
