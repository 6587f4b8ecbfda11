// What schedule(), alter_schedule() and set_bookmark() do about new rows.
#pragma once

#include "gates/store.h"

namespace recur::new_rows {

using table::Row;

// Raises unless the definition can take new rows. It gives new_rows_of its schema, and for a table
// that `existing` does not have puts the bookmark before the first row. It runs SQL, so the caller
// holds no lock.
void check_definition(Row& wanted, const Row* existing);

// For a schedule that has been redefined.
void after_change(gates::Store& store, const Row& schedule);

// For a locked schedule. It waits a while for a run that is reading its rows.
void set_bookmark(gates::Store& store, Row& schedule, int64 last_id);

}  // namespace recur::new_rows
