// The jobs that a companion's worker has under way, from the claim to the recorded outcome.
//
// Nothing is sent before its claim has committed, and nothing is forgotten before its outcome has.
// So a transaction here may fail, as behind VACUUM FULL, and simply be tried again, while the
// service goes on with what it has.
//
// Amid a backlog the commits share ten flushes a second. A crash then has some jobs sent
// again, with the same key. It cannot undo a last attempt or its outcome, nor the enqueuing of a
// job that has been sent.
#pragma once

#include "pg/queue_service.h"

namespace recur::companions::deliveries {

// Returns the service's socket. Leaves if the companion is not installed.
pgsocket open(const pg::QueuePrefix& served);

int count();

// Lets the service do its work. Says how soon it, or settle(), wants to be called again.
Duration advance();

// Whether one has ended, or it is time to look for cancels and to renew leases.
bool need_settling();

// Records what has ended, and starts more if `may_take`. After an error, call undo_settle().
void settle(bool may_take);
void undo_settle();

// The companion's extension has been dropped.
bool is_service_gone();

// Records what has ended, and gives back the rest.
void abandon(bool is_blameless);

}  // namespace recur::companions::deliveries
