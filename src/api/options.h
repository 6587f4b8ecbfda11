// Reading a call's arguments into a definition (see job/options.h).
#pragma once

#include "api/arguments.h"
#include "gates/store.h"
#include "job/options.h"

namespace recur::api {

// Checks each option that the call gives, and sets it. Giving a command, handler or queue clears
// the other two. An argument named as the column `except` is not an option, and is left out.
void read_options(const Arguments& arguments, jobs::Row& definition,
                  const table::AnyColumn* except = nullptr);

// Raises unless the options fit together.
void check_options(const jobs::Row& definition);

// Raises unless the payload converts to the argument of the definition's handler, if it has one. A
// domain's check is code that the job's owner chose, so it runs as that role, and with no store
// open.
// Returns the payload to store.
[[nodiscard]] Datum check_payload(const jobs::Row& definition, Datum payload, Oid owner);

// Raises unless the caller or the jobs' owner may use the limit, if one is named. That then
// stays until the transaction ends.
void require_limit(gates::Store& store, std::optional<std::string_view> name, Oid owner,
                   Oid caller = GetUserId());

}  // namespace recur::api
