// Making the names in a command mean what they meant to the session that gave it.
//
//     SET search_path = billing, "$user";       -- of_caller() gives "billing, alice"
//     SELECT recur.enqueue('DELETE FROM t');    -- runs with those, then the owner's default
//
// The schemas are stored as the call found them, so one that has gone since fails the job rather
// than let a table of the same name stand in from further down the path.
#pragma once

#include "pg/postgres.h"

namespace recur::pg::search_path {

// The schemas to store with a command. Nothing unless the session has set search_path itself: a
// default need not be the one that the job's owner has, and a SECURITY DEFINER function or a
// restricted operation runs with a path that someone else chose.
std::optional<std::string_view> of_caller();

// Sets the path of a job, which runs as the current user: `schemas`, which may be null, and then
// `fallback`.
void enter(const char* schemas, const char* fallback);
void leave();

// Raises unless the current user can use each of them.
void require_schemas(const char* schemas);

}  // namespace recur::pg::search_path
