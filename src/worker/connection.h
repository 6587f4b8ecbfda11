// The start of a worker's process: taking its slot, and connecting.
#pragma once

#include "pg/postgres.h"

namespace recur::worker {

// Takes the slot that the launcher gave, or exits if the launcher has given up on this process.
void join_lane(Datum slot);

// Connects to the lane's database. If the role may not, the process exits with the reason in its
// slot. InvalidOid is for a worker that acts for every owner: it has the rights of the bootstrap
// superuser, but not that role's own settings.
void connect_as(Oid role);

}  // namespace recur::worker
