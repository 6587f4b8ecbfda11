// Finding the next job to run, for executors and for recur.claim() alike.
//
// One index scan cannot serve both priority and due time, so each of the five levels is scanned on
// its own. A cursor remembers where each level's first row was. That makes an empty level free, and
// passes over the dead entries that an old snapshot keeps. Whoever makes an earlier row ready has
// the cursor rewound (see ipc/lane.h).
#pragma once

#include "gates/limit_gate.h"

namespace recur::claim {

using namespace gates;

class Cursor {
public:
    explicit Cursor(const ipc::Positions& from = ipc::kAllAtStart) : next_(from) {}

    void rewind(const ipc::Positions& rows) { next_ = ipc::earliest_of(next_, rows); }

private:
    friend class ReadyJobs;

    // Rows that one transaction has locked. The cursor moves past them, and comes back when that
    // transaction ends, so that a cancel of many jobs that stays open costs the workers nothing.
    struct Obstacle {
        TransactionId holder = InvalidTransactionId;
        int level = 0;
        ipc::Position first{};
    };

    bool pass_obstacle(TransactionId holder, int level, ipc::Position row);
    bool return_to_cleared_obstacles();

    ipc::Positions next_;
    // The last scan did not get past the jobs with one run_at, as from a large enqueue.
    std::array<bool, ipc::kPriorityLevels> is_in_bulk_{};
    std::array<Obstacle, 8> obstacles_{};
};

// What became of a job that a scan offered.
enum class Offer {
    taken,     // it has been started
    removed,   // it is not ready any more
    locked,    // by another transaction
    deferred,  // it cannot start just now, and wants another look soon
    passed,    // it is left for someone else
    enough,    // it is left, and so are those behind it
};

// One owner's ready jobs, for the executors or in one queue.
class ReadyJobs {
public:
    ReadyJobs(Store& store, Cursor& cursor, Datum owner, std::optional<std::string_view> queue);

    // Offers due jobs in the order in which they are to start, until one is taken, or up to `most`
    // that follow each other. `offer` takes a Row&, which is not locked, and returns Offer.
    template <typename Visit>
    bool take(int most, Visit offer) {
        int taken = 0;
        int wanted = 1;
        const auto until_enough = [&](Row& job) {
            if (taken == wanted) {
                return Offer::enough;
            }
            const Offer result = store_.is_being_changed(job) ? Offer::locked : offer(job);
            taken += static_cast<int>(result == Offer::taken);
            return result;
        };
        if (const auto overdue = priority_to_relieve()) {
            scan(*overdue, until_enough);
        }
        for (int priority = 1; priority <= ipc::kPriorityLevels && taken == 0; priority++) {
            wanted = may_be_overdue_below(priority) ? 1 : most;
            scan(priority, until_enough);
        }
        return taken > 0;
    }

    // Offers the due jobs of one priority, oldest first.
    template <typename Visit>
    void scan(int priority, Visit offer) {
        Pass pass{priority - 1};
        const ipc::Position from = cursor_.next_[pass.level];
        if (from.at > now_) {
            return;
        }
        const auto visit = [&](Row& job) {
            const ipc::Position row = position_of(job);
            return record(pass, row, row.at > now_ ? Offer::enough : offer(job));
        };
        const Keys keys = keys_.with(equal(job::priority, priority));
        if (from.at != kLongAgo || from.id != ipc::kStart.id) {
            const Keys together = keys.with(equal(job::run_at, from.at));
            int64 next_id = from.id;
            // A scan tests each entry up to the end of its page, unless it has an upper bound.
            if (cursor_.is_in_bulk_[pass.level] && next_id < PG_INT64_MAX - kNearby) {
                next_id += kNearby;
                store_.for_each(
                    index_,
                    together.with(at_least(job::id, from.id)).with(at_most(job::id, next_id - 1)),
                    visit);
            }
            if (!pass.stopped) {
                store_.for_each(index_, together.with(at_least(job::id, next_id)), visit);
            }
            if (!pass.stopped) {
                store_.for_each(index_, keys.with(above(job::run_at, from.at)), visit);
            }
        } else {
            store_.for_each(index_, keys, visit);
        }
        finish(pass);
    }

    // Locks a job that a scan has offered, and starts it, unless it has expired or the like.
    Offer start(Row& job, WallTime started_at, std::optional<WallTime> lease_expires_at,
                StartTime time = StartTime::when_placed);

    // When the first job of a priority that was not tried is due.
    WallTime next_at(int priority);

    // When the job that take() would offer first became due.
    WallTime first_due_at();

    [[nodiscard]] bool passed_locked() const { return passed_locked_; }

    // The first row that the scans saw at each priority, before any was taken.
    [[nodiscard]] const ipc::Positions& first_seen() const { return first_seen_; }

private:
    static constexpr int64 kNearby = 12;

    struct Pass {
        int level;
        ipc::Position first = ipc::kEnd;
        ipc::Position resume = ipc::kEnd;
        WallTime next_at = kNever;
        bool stopped = false;
    };

    Next record(Pass& pass, ipc::Position row, Offer result);
    void finish(const Pass& pass);
    [[nodiscard]] bool may_be_overdue_below(int priority) const;
    std::optional<int> priority_to_relieve();
    Offer start_locked(Store& store, Row& job, const Transition& change, StartTime time);

    Store& store_;
    Cursor& cursor_;
    const table::Index& index_;
    Keys keys_;
    uint64 lane_;
    WallTime now_ = pg::now();
    ipc::Positions first_seen_;
    std::array<std::optional<WallTime>, ipc::kPriorityLevels> next_at_{};  // of the levels scanned
    bool passed_locked_;
    int removed_ = 0;
    std::optional<uint32> full_key_;  // a hash of the last limit and key that had no place
};

// Calls `visit` with each owner who has a job ready for an executor, and that owner's first jobs.
void for_each_owner_with_work(Store& store, void (*visit)(Oid owner, const ipc::Positions& first));

}  // namespace recur::claim
