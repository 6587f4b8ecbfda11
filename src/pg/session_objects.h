// What a session has made that outlasts its transactions. The lists are in the current memory
// context.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Of ObjectAddress.
List* temporary_objects();

// Of char*.
List* prepared_statement_names();
List* cursor_names();

}  // namespace recur::pg
