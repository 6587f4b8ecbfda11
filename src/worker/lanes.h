// The launcher's private list of lanes: which exist, and when each next has work.
#pragma once

#include "shared/pool.h"

namespace recur::worker {

struct Lane {
    shared::LaneKey key;  // first, for dynahash
    TimestampTz due_at = pg::kNever;
    int expected = 0;  // how many workers are about to have work

    // Why nothing is started for it, if so. An absent extension is tried again on any news, and a
    // disabled database only when settings change.
    shared::Outcome verdict = shared::Outcome::finished;
    shared::Refusal refusal{};
    int failures = 0;
    uint64 listed_in = 0;

    // On the steady clock.
    int64 not_before = 0;
    int64 left_at = 0;  // when a worker last did; 0 if it has had none
    int64 waiting_since = 0;

    // Counted anew in each round.
    int workers = 0;
    int staying = 0;         // those that are not retired
    bool has_spare = false;  // one is idle or starting, and will see to new work
};

namespace lanes {

void create();
Lane* find(const shared::LaneKey& key);

// Takes in the mailbox, and reads pg_database when that may have changed.
void read_news();

void reconsider_all();

// Learns from the slot of a worker that has gone.
void absorb_exit(const shared::Slot& slot);

// Valid until the next read_news().
List* all();

}  // namespace lanes
}  // namespace recur::worker
