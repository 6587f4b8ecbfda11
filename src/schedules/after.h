// Defining a schedule's `after`: whom it may name, cycles, and renames. after_gate.h does the
// waiting.
//
// A definition is written first and checked for a cycle afterwards, against uncommitted rows too.
// So two sessions cannot close one together, and no lock is needed:
//
//     session 1                        session 2
//     writes "a after b"
//     finds no cycle                   writes "b after a"
//                                      finds one through session 1's row, and waits for it
//     commits                          finds it again among committed rows, and raises
#pragma once

#include "gates/store.h"

namespace recur::schedules {

// For a schedule that has just been saved, and is locked. `before` is null if it is new. Raises
// unless its owner may wait for each name that is new, or if there is a cycle.
void apply_after(gates::Store& store, const table::Row* before, const table::Row& schedule);

}  // namespace recur::schedules
