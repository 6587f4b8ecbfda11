// Lays today's functions and views over those of an earlier release.
#pragma once

#include "pg/postgres.h"

namespace recur::update {

// Runs `script`, which is written for a fresh install. A function or view that exists is replaced
// in place if PostgreSQL allows that, so that users' objects and grants stay attached. Otherwise,
// as when its arguments have changed, the old one gets `suffix` added to its name.
//
// Returns the OIDs of all that the script has defined. install/updates/frame/retire.sql deals with
// the rest.
List* redefine(const char* script, const char* suffix);

}  // namespace recur::update
