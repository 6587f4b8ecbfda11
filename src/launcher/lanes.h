// The launcher's private list of lanes: which exist, and when each next has work.
//
// Every database that takes connections has a scheduler's lane. Any other lane exists from the
// first notice of its work until it has neither work nor workers. While a lane has workers, their
// slots tell when it is due; the last to leave hands that back, and later work comes by mailbox.
#pragma once

#include "ipc/pool.h"
#include "launcher/policy.h"

namespace recur::launcher {

// Why no worker is started for a lane, and until when.
enum class Closure {
    none,
    absent,       // no extension; until any notice from that database
    disabled,     // recur.enabled is off; until settings change
    unsupported,  // the extension is too new; until settings change or it is installed anew
};

struct Lane {
    ipc::LaneKey key;  // first, for dynahash
    policy::Lane state{};
    Closure closure = Closure::none;
    ipc::Refusal refusal{};  // why its last executor could not connect
    int failures = 0;

    // For a scheduler's lane only.
    uint64 listed_in = 0;
    SteadyTime lock_checked_at{};
    bool is_locked = false;
};

namespace lanes {

void create();

// Null if the database is gone, or takes no connections.
Lane* find(const ipc::LaneKey& key);

// Takes in the mailbox, and reads pg_database when that may have changed.
void read_mailbox();

// After a reload of the configuration.
void reconsider_all();

// Learns from the slot of a worker that has gone.
void absorb_exit(const ipc::Slot& slot);

// Valid until the next read_mailbox().
policy::Span<Lane*> all();

}  // namespace lanes
}  // namespace recur::launcher
