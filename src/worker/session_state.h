// What the committed part of a command has left that a later attempt would not find.
//
// That attempt has a clean session, in which it repeats the command's own SET statements. Anything
// else is gone, and the rest of the command could then mean something else: without its temporary
// table, `staging` may be the name of a permanent one.
#pragma once

#include "pg/postgres.h"

namespace recur::worker::session_state {

// For each command. What it keeps is in MessageContext.
void begin();

// The settings are as a later attempt would have them.
void trust_settings();

// Looks for one that has been changed since, other than for the transaction alone. Call it before
// each commit, and before trust_settings().
void check_settings();

// Call it before each commit that has written.
void note_unlogged_writes();
bool needs_unlogged_table();

// Just before a commit: "a temporary table" or the like. Null if nothing would be lost.
const char* find_loss();

}  // namespace recur::worker::session_state
