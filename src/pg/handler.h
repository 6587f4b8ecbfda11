// A job's handler: a function or procedure whose one argument is filled from the payload.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

struct Handler {
    Oid function;
    Oid argument_type;
    Oid payload_type;  // jsonb or a composite type: the argument's, or that of its elements

    // It takes the payloads of many jobs in one call.
    [[nodiscard]] bool takes_batch() const { return argument_type != payload_type; }
};

// Takes "name" or "name(type)", resolved as the current user. Raises if that is not a handler
// that the user may execute.
Handler resolve_handler(const char* name);

// Schema-qualified, so that it resolves alike under any search_path.
const char* qualified_name(const Handler& handler);

// The stored name of a batch handler has its argument's type, so a claim need not look it up.
inline bool names_batch_handler(std::string_view name) {
    constexpr std::string_view kEnding = "[])";
    return name.size() > kEnding.size() && name.rfind(kEnding) == name.size() - kEnding.size();
}

// Together these raise unless the payload fits the handler's argument. Calling the handler repeats
// only the second.
void check_payload_keys(const Handler& handler, Datum payload);
void check_payload_values(const Handler& handler, Datum payload);

// What the handler can take of another job's payload: for a composite type, the keys that it has.
Datum fitting_part(const Handler& handler, Datum payload);

// The array for a batch handler. Raises if a payload does not fit.
Datum batch_argument(const Handler& handler, const Datum* payloads, int count);

// The statement that runs the handler. $1 is the payload, or the array for a batch.
const char* invocation(const Handler& handler);

}  // namespace recur::pg
