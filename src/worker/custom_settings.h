// Making a session forget the custom settings, such as app.tenant, that a job has set.
//
// PostgreSQL creates a placeholder for such a name when it is first set, and has no call that
// removes one. After a reset the placeholder reads '', where a new session gives NULL or an error,
// and row-level security policies tell these apart. So the placeholder is given a name that no one
// can ask for. Its memory comes back only with the process, which therefore leaves after some
// hundreds of them. That is much cheaper than leaving after each.
#pragma once

namespace recur::worker::custom_settings {

// Forgets those that have no value from the configuration, the role or the database. Call it after
// a reset, outside a transaction.
void forget_unset();

bool are_too_many();

}  // namespace recur::worker::custom_settings
