// The attempts that an executor has claimed together, and writing down how they end.
#pragma once

#include "gates/events.h"

namespace recur::worker {

struct Attempt {
    int64 job_id;
    int32 number;
    Datum payload;  // for a handler
    const char* step;
    ItemPointerData place;  // where the claim left its row
    bool has_begun;
    bool is_open;  // its outcome has yet to be committed
};

// One job, or the jobs of a batch.
struct Claim {
    MemoryContext memory = nullptr;
    Attempt* attempts = nullptr;
    int count = 0;
    int room = 0;
    WallTime started_at{};
    Duration timeout = 0s;
    const char* command = nullptr;
    const char* handler = nullptr;
    const char* search_path = nullptr;
    const jobs::Row* position = nullptr;  // of a job that an earlier attempt has left one
    bool takes_new_rows = false;
    bool must_be_flushed = false;  // before it runs, whatever synchronous_commit says

    void clear();

    // For a job that has just been started. The first one gives the claim its work.
    void add(const jobs::Row& job);

    void read_position(gates::Store& store, const jobs::Row& job);
};

// Those of a claim that one call runs.
struct Group {
    const Claim* claim;
    Attempt* first;
    int count;

    [[nodiscard]] Attempt* begin() const { return first; }
    [[nodiscard]] Attempt* end() const { return first + count; }
};

inline Group all_of(const Claim& claim) { return {&claim, claim.attempts, claim.count}; }

// In the job's own transaction. Raises if one of them has been cancelled.
void mark_committed(gates::Store& store, const Group& group, const char* result);

// These pass over an attempt that is not open, or that its job's row no longer records.
void charge(gates::Store& store, const Claim& claim, const Attempt& attempt,
            const jobs::Failure& failure, jobs::Wait wait, bool may_retry = true);
void refund(gates::Store& store, const Claim& claim, const Attempt& attempt);

// For an attempt that had begun when the server was told to stop. It is given back unless the job
// may start only once, or cannot go on from where it is.
void interrupt(gates::Store& store, const Claim& claim, const Attempt& attempt,
               const jobs::Failure& failure);

// Makes the jobs pending again, each to run alone, at no cost to its attempts.
void split_up(gates::Store& store, const Group& group);

// Ends the attempts of a batch that have been cancelled, or are not recorded any more. It moves the
// others to the front, and returns how many they are.
int drop_cancelled(gates::Store& store, const Group& group);

}  // namespace recur::worker
