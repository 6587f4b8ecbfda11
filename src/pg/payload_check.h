// A handler can have its payload checked, and rewritten, by the call that gives it one. For the
// handler app.bill, that is done by the function
//
//     app.bill_check_payload(payload jsonb) RETURNS jsonb
//
// if there is one with the same owner. It raises for a bad payload, and returns the one to store.
#pragma once

#include "pg/handler.h"

namespace recur::pg {

// Runs the check as the current user. Without one, or if it returns NULL, the payload is unchanged.
Datum checked_by_handler(const Handler& handler, Datum payload);

}  // namespace recur::pg
