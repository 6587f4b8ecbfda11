// Finds out whether a user's SQL function still fits the tables that an update has changed.
#pragma once

#include "pg/postgres.h"

namespace recur::update {

// Why it cannot run. Null if it can, or if that depends on its caller.
const char* find_misfit(Oid function);

}  // namespace recur::update
