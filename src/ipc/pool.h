// The shared memory: a slot for each worker, and the launcher's mailbox. It holds only hints; the
// tables are the truth.
//
// The pool's lock guards all of it, with two exceptions that let an executor go from job to job
// without taking that lock:
//
//  - A slot's listed jobs are guarded by its own spinlock. Only its worker changes which they are.
//    Others take the pool's lock first, so that the slot stays that worker's.
//  - A Flag is written under the pool's lock and read without. To read it is as good as having had
//    the lock a moment before or after the writer.
#pragma once

#include "ipc/lane.h"

namespace recur::ipc {

enum class SlotState : uint8 { free, starting, busy, idle, exited };

class Flag {
public:
    Flag& operator=(bool value) {
        pg_memory_barrier();
        value_ = value;
        return *this;
    }
    operator bool() const {
        pg_memory_barrier();
        return value_;
    }

private:
    volatile bool value_ = false;
};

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
    SteadyTime active_at;  // of an idle worker: when it last had work, or else connected

    WakeUp wake_up;
    Flag has_wake_up;
    WallTime due_at;           // when the lane has work beyond what its workers are running
    WallTime wake_at;          // when an idle worker will look again by itself
    WallTime launcher_due_at;  // when the launcher will consider another worker by itself
    Flag has_told_of_backlog;  // it has called for help, and nobody has found the lane empty since

    Flag retire;     // leave after the current job
    Flag may_yield;  // a waiting lane could use its place

    int role_cap;      // recur.max_role_executors for its owner, as far as is known
    bool is_admitted;  // it has read that setting, and counts against it

    slock_t jobs_mutex;
    ListedJob running;
    ListedJob claimed;  // to run next

    std::array<PermitUse, kPermitKinds> permits;
    Flag permit_is_ready;  // one that it waits for has come free since its claim pass began

    Outcome outcome;
    bool is_stale;    // roles or settings have changed since it started, and so may its outcome
    Refusal refusal;  // set at the start for a worker that only records it on the due jobs

    [[nodiscard]] bool serves(const LaneKey& key) const {
        return state != SlotState::free && lane == key;
    }
    [[nodiscard]] bool is_alive() const {
        return state != SlotState::free && state != SlotState::exited;
    }
    [[nodiscard]] bool waits_for_permit() const {
        return std::any_of(permits.begin(), permits.end(),
                           [](const PermitUse& use) { return use.ticket != 0; });
    }
    [[nodiscard]] bool is_spare() const { return state == SlotState::idle && !retire; }

    template <typename Action>
    void with_jobs_locked(Action action) {
        SpinLockAcquire(&jobs_mutex);
        action();
        SpinLockRelease(&jobs_mutex);
    }

    [[nodiscard]] bool has_jobs() {
        bool found = false;
        with_jobs_locked([&] { found = running.id != 0 || claimed.id != 0; });
        return found;
    }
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
    LWLock* lock;
    Latch* launcher;
    Mailbox mailbox;
    uint64 generations;
    uint64 tickets;
    int usable_executors;  // how many can run at once, given the settings and the free worker slots
    bool lanes_waiting;    // some due lane found no room
    int yields_wanted;     // how many busy workers should make room
    WallTime ran_short_at;  // when max_worker_processes last ran out, or kLongAgo
    WallTime
        started_at;  // of the launcher: the server's start, recovery from a crash, or promotion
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
