// The launcher's private list of lanes: which exist, and when each next has work.
#pragma once

#include "ipc/pool.h"

namespace recur::worker {

struct Lane {
    ipc::LaneKey key;  // first, for dynahash
    WallTime due_at = kNever;
    int expected = 0;  // how many workers are about to have work

    // Why nothing is started for it, if so. An absent extension is tried again on any news, and a
    // disabled database only when settings change.
    ipc::Outcome verdict = ipc::Outcome::finished;
    ipc::Refusal refusal{};
    int failures = 0;
    uint64 listed_in = 0;

    SteadyTime not_before{};
    SteadyTime left_at{};  // when a worker last did; 0 if it has had none
    SteadyTime waiting_since{};

    // Counted anew in each round.
    int workers = 0;
    int staying = 0;         // those that are not retired
    bool has_spare = false;  // one is idle or starting, and will see to new work
};

namespace lanes {

void create();
Lane* find(const ipc::LaneKey& key);

// Takes in the mailbox, and reads pg_database when that may have changed.
void read_mailbox();

void reconsider_all();

// Learns from the slot of a worker that has gone.
void absorb_exit(const ipc::Slot& slot);

// Valid until the next read_mailbox().
List* all();

}  // namespace lanes
}  // namespace recur::worker
