// A schedule knows its table by name, so that a table which takes the place of another, with the
// same sequence, keeps the bookmark. A table that is renamed must then be given to the schedule
// again, and would count as another: all its rows would be done a second time.
#pragma once

#include "gates/store.h"

namespace recur::new_rows {

// For a checked definition whose table is, by a new name, that of `existing` or of a removed
// namesake: gives it their bookmark. Raises while a run holds rows by the old name.
void keep_bookmark_of_renamed(gates::Store& store, table::Row& wanted, const table::Row* existing);

}  // namespace recur::new_rows
