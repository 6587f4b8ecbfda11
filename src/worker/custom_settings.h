// Making a session forget the custom settings, such as app.tenant, that a job has set.
//
// PostgreSQL creates a placeholder for such a name when it is first set, and has no call that
// removes one. After a reset the placeholder reads '', where a new session gives NULL or an error,
// and row-level security policies tell these apart. So the placeholder is hidden under a name that
// no one can ask for. The only supported way is a new process for each such job, which is what a
// version of PostgreSQL gets until pg/compat.h vouches for it.
//
// Creating a placeholder, or searching for new ones, sorts all settings and takes longer than a
// small job. So a SET statement gets the hidden placeholder of its name back. set_config() gives no
// such warning and makes a new one each time. Their memory comes back only with the process, which
// therefore leaves after some hundreds.
#pragma once

namespace recur::worker::custom_settings {

// Just before a SET or RESET of this name.
void before_set(const char* name);

// The job does something that may set any name.
void note_unknown_names();

// Hides those that have no value from the configuration, the role or the database. Call it after a
// reset, outside a transaction.
void hide_unset();

bool need_new_process();

}  // namespace recur::worker::custom_settings
