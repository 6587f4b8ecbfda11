// The update that a scheduler makes by itself. update/waiting.h says what calls do meanwhile.
#pragma once

#include "pg/postgres.h"

namespace recur::update {

// Updates `outdated`, a list of Extension, in the caller's transaction, which has the locks.
void alter_extensions(List* outdated);

// After the commit.
void report_success(const char* database, List* updated);

// `text` is as in Obstacle. It is logged unless the last try met the same.
void report_obstacle(const char* database, const char* text, const ErrorData* error);

}  // namespace recur::update
