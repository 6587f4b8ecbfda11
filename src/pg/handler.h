// A job's handler: a function or procedure whose one argument is filled from the payload.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

struct Handler {
    Oid function;
    Oid argument_type;  // jsonb or a composite type
};

// Takes "name" or "name(type)", resolved as the current user. Raises if that is not a handler
// that the user may execute.
Handler resolve_handler(const char* name);

// Schema-qualified, so that it resolves alike under any search_path.
const char* qualified_name(const Handler& handler);

// Together these raise unless the payload fits the handler's argument. Calling the handler repeats
// only the second.
void check_payload_keys(const Handler& handler, Datum payload);
void check_payload_values(const Handler& handler, Datum payload);

// The statement that runs the handler, with the payload as $1.
const char* invocation(const Handler& handler);

}  // namespace recur::pg
