// The shared memory: a slot for each worker, and the launcher's mailbox. It holds only hints; the
// tables are the truth.
#pragma once

#include "ipc/lane.h"

namespace recur::ipc {

enum class SlotState : uint8 { free, starting, busy, idle, exited };

// Why a worker left.
enum class Outcome : uint8 {
    failed,       // an error, or it never started
    finished,     // nothing is wrong, and `due_at` tells when the lane next has work
    disabled,     // recur.enabled is off
    absent,       // the database does not have the extension
    refused,      // it could not connect as the owner; see `refusal`
    unsupported,  // the database has a newer version of the extension than this library
};

struct Refusal {
    int sqlstate;  // 0 for none
    std::array<char, 256> message;
};

// One job, or the jobs of a batch: those with an id in the range that started at that time.
struct ListedJob {
    int64 id;  // the lowest; 0 for none
    int64 last_id;
    WallTime started_at;
    volatile bool stop;  // read by a signal handler

    [[nodiscard]] bool covers(const AttemptKey& attempt) const {
        return attempt.job_id >= id && attempt.job_id <= last_id &&
               attempt.started_at == started_at;
    }
};

// See permits.h.
enum class Permit : uint8 {
    low_priority,  // priorities 4 and 5 leave one executor for the others, unless there is only one
    crash_suspect,  // the jobs that a crash lost run one at a time
};
constexpr int kPermitKinds = 2;

struct PermitUse {
    bool for_claimed;
    bool for_running;
    uint64 ticket;  // its place in line; 0 if it does not wait

    bool operator==(const PermitUse& other) const {
        return for_claimed == other.for_claimed && for_running == other.for_running &&
               ticket == other.ticket;
    }
};

struct Slot {
    SlotState state;
    uint64 generation;  // tells a late starter that the slot has gone to another
    LaneKey lane;
    int pid;
    Latch* latch;
    SteadyTime started_at;

    WakeUp wake_up;
    WallTime due_at;           // when the lane has work beyond what its workers are running
    WallTime wake_at;          // when an idle worker will look again by itself
    WallTime launcher_due_at;  // when the launcher will consider another worker by itself

    bool retire;     // leave after the current job
    bool may_yield;  // its lane has more than a fair share

    ListedJob running;
    ListedJob claimed;  // to run next
    std::array<PermitUse, kPermitKinds> permits;
    bool permit_is_ready;  // one that it waits for has come free since its claim pass began

    Outcome outcome;
    bool is_stale;    // roles or settings have changed since it started, and so may its outcome
    Refusal refusal;  // set at the start for a worker that only records it on the due jobs

    [[nodiscard]] bool serves(const LaneKey& key) const {
        return state != SlotState::free && lane == key;
    }
    [[nodiscard]] bool is_alive() const {
        return state != SlotState::free && state != SlotState::exited;
    }
    [[nodiscard]] bool has_jobs() const { return running.id != 0 || claimed.id != 0; }
    [[nodiscard]] bool is_spare() const { return state == SlotState::idle && !retire; }
};

// For a lane that has no worker, or too few.
struct Notice {
    LaneKey lane;
    WallTime due_at;
    int expected;  // if not 0, there is no work yet, but this many workers will soon have some
};

constexpr int kMailboxSize = 1024;

struct Mailbox {
    std::array<Notice, kMailboxSize> notices;
    int count;
    bool overflowed;
    bool catalog_changed;  // databases, roles or their settings
};

struct Pool {
    LWLock* lock;  // guards everything here
    Latch* launcher;
    Mailbox mailbox;
    uint64 generations;
    uint64 tickets;
    int usable_executors;  // how many can run at once, given the settings and the free worker slots
    bool lanes_waiting;    // some due lane found no room
    int yields_wanted;     // how many busy workers should make room
    WallTime ran_short_at;  // when max_worker_processes last ran out, or kLongAgo
    int slot_count;
    Slot* slots;

    Slot* begin() const { return slots; }
    Slot* end() const { return slots + slot_count; }
    void wake_launcher() const;
};

// Null unless the library was preloaded.
extern Pool* pool;

// Null unless this process is a scheduler or an executor.
extern Slot* my_slot;

void request_pool();

template <typename Action>
void with_pool_locked(Action action) {
    LWLockAcquire(pool->lock, LW_EXCLUSIVE);
    action(*pool);
    LWLockRelease(pool->lock);
}

}  // namespace recur::ipc
