#include "claim/ready_jobs.h"

#include "claim/queue_watch.h"
#include "gates/events.h"
#include "gates/reviews.h"
#include "ipc/counters.h"
#include "ipc/queues.h"
#include "job/relief.h"
#include "pg/role.h"
#include "table/name_lock.h"

namespace recur::claim {
namespace {

// By one claim, of jobs that turn out to be blocked, expired or the like.
constexpr int kMostRemoved = 200;

// Also when its limit blocks it instead.
constexpr auto kChangedByStart =
    table::columns(job::state, job::attempt, job::started_at, job::lease_expires_at, job::held,
                   job::blocked_by, job::awaits, job::kept, job::delivery_key);

uint32 hash_of_limit(const Row& job) {
    return table::name_lock(Table::limits, 0, job.get(job::limit_name),
                            job.find(job::limit_key).value_or(""))
        .locktag_field3;
}

}  // namespace

bool Cursor::pass_obstacle(TransactionId holder, int level, ipc::Position row) {
    if (!TransactionIdIsValid(holder)) {
        return false;
    }
    Obstacle* unused = nullptr;
    for (Obstacle& obstacle : obstacles_) {
        if (obstacle.holder == holder && obstacle.level == level) {
            obstacle.first = std::min(obstacle.first, row);
            return true;
        }
        unused = TransactionIdIsValid(obstacle.holder) ? unused : &obstacle;
    }
    if (unused != nullptr) {
        *unused = {holder, level, row};
    }
    return unused != nullptr;
}

// True if some are left.
bool Cursor::return_to_cleared_obstacles() {
    bool any_left = false;
    for (Obstacle& obstacle : obstacles_) {
        if (!TransactionIdIsValid(obstacle.holder)) {
            continue;
        }
        if (TransactionIdIsInProgress(obstacle.holder)) {
            any_left = true;
        } else {
            next_[obstacle.level] = std::min(next_[obstacle.level], obstacle.first);
            obstacle = {};
        }
    }
    return any_left;
}

ReadyJobs::ReadyJobs(Store& store, Cursor& cursor, Datum owner,
                     std::optional<std::string_view> queue)
    : store_(store),
      cursor_(cursor),
      index_(queue ? job::claimable : job::startable),
      keys_(queue ? Keys{equal(job::queue, queue), equal(job::owner, owner)}
                  : Keys{equal(job::owner, owner)}),
      lane_(ipc::queues::lane_of(queue.value_or(""), pg::role_oid(owner))),
      first_seen_(cursor.next_),
      passed_locked_(cursor.return_to_cleared_obstacles()) {}

Next ReadyJobs::record(Pass& pass, ipc::Position row, Offer result) {
    pass.first = std::min(pass.first, row);
    passed_locked_ = passed_locked_ || result == Offer::locked || result == Offer::deferred;
    const bool is_behind =
        result == Offer::taken || result == Offer::removed ||
        (result == Offer::locked && cursor_.pass_obstacle(store_.blocker(), pass.level, row));
    if (!is_behind) {
        pass.resume = std::min(pass.resume, row);
    }
    if (result == Offer::passed || result == Offer::enough) {
        pass.next_at = std::min(pass.next_at, row.at);
    }
    pass.stopped = result == Offer::enough;
    return pass.stopped ? Next::stop : Next::go_on;
}

void ReadyJobs::finish(const Pass& pass) {
    if (!next_at_[pass.level]) {
        first_seen_[pass.level] = pass.first;
    }
    cursor_.is_in_bulk_[pass.level] = pass.resume.at == cursor_.next_[pass.level].at;
    cursor_.next_[pass.level] = pass.resume;
    next_at_[pass.level] = pass.next_at;
}

WallTime ReadyJobs::next_at(int priority) {
    if (!next_at_[priority - 1]) {
        scan(priority, [](const Row&) { return Offer::enough; });
    }
    return next_at_[priority - 1].value_or(cursor_.next_[priority - 1].at);
}

WallTime ReadyJobs::first_due_at() {
    for (int priority = 1; priority <= ipc::kPriorityLevels; priority++) {
        if (next_at(priority) <= now_) {
            return next_at(priority);
        }
    }
    return kNever;
}

bool ReadyJobs::may_be_overdue_below(int priority) const {
    return std::any_of(cursor_.next_.begin() + priority, cursor_.next_.end(),
                       [&](const ipc::Position& row) { return row.at < now_ - kLongWait; });
}

// Starts are counted only while a job of a lower priority may be overdue.
std::optional<int> ReadyJobs::priority_to_relieve() {
    if (!may_be_overdue_below(1) || ipc::counters::count_start(lane_) % kReliefEvery != 0) {
        return std::nullopt;
    }
    int oldest = 1;
    for (int priority = 2; priority <= ipc::kPriorityLevels; priority++) {
        oldest = next_at(priority) < next_at(oldest) ? priority : oldest;
    }
    return next_at(oldest) < now_ - kLongWait ? std::optional(oldest) : std::nullopt;
}

Offer ReadyJobs::start_locked(Store& store, Row& job, const Transition& change, StartTime time) {
    if (change.next.state != State::running || !job.has(job::limit_name)) {
        carry_out(store, job, change);
        return is(job, State::running) ? Offer::taken : Offer::removed;
    }
    // A long line of jobs for one full key is blocked without a count for each.
    if (full_key_ != hash_of_limit(job) && start_within_limit(store, job, change, time)) {
        return Offer::taken;
    }
    full_key_ = hash_of_limit(job);
    if (limit_blocker(store, job) != kUnblocked) {
        block(store, job, kLimit);
        return Offer::removed;
    }
    // A place has come free since the count. An executor looks again, but an outside worker must be
    // told.
    if (job.has(job::queue)) {
        announce_queue_job(job);
    }
    return Offer::deferred;
}

Offer ReadyJobs::start(Row& job, WallTime started_at, std::optional<WallTime> lease_expires_at,
                       StartTime time) {
    // The executor commits, and gives way if another role wants it, before it goes on.
    if (removed_ >= kMostRemoved && !job.has(job::queue)) {
        return Offer::enough;
    }
    const auto change = foresee(store_, job, {Event::start, lease_expires_at}, started_at);
    if (!change) {
        return Offer::deferred;
    }
    const bool cannot_fail = change->next.state == State::running &&
                             !store_.runs_foreign_code(Table::jobs, kChangedByStart);
    if (cannot_fail && !job.has(job::limit_name) && try_unlocked(store_, job, *change)) {
        return Offer::taken;
    }
    // The caller has judged this version. If another has come since, that was announced.
    const Lock lock = store_.lock_version(job, Wait::no);
    if (lock != Lock::taken) {
        return lock == Lock::busy ? Offer::locked : Offer::removed;
    }
    Offer result = Offer::removed;
    const auto write = [&](Store& store) { result = start_locked(store, job, *change, time); };
    if (cannot_fail) {
        write(store_);
    } else if (!contain_errors(store_, job.get(job::id), write)) {
        result = Offer::removed;
    }
    removed_ += static_cast<int>(result == Offer::removed);
    return result;
}

void for_each_owner_with_work(Store& store, void (*visit)(Oid, const ipc::Positions&)) {
    store.for_each_value(job::startable, {}, job::owner, [&](const Keys& of_owner) {
        ipc::Positions first = ipc::kAllAtEnd;
        bool any = false;
        for (int priority = 1; priority <= ipc::kPriorityLevels; priority++) {
            if (const auto job =
                    store.first(job::startable, of_owner.with(equal(job::priority, priority)))) {
                first[priority - 1] = position_of(*job);
                any = true;
            }
        }
        if (any) {
            visit(pg::role_oid(*of_owner.find(job::owner)), first);
        }
    });
}

}  // namespace recur::claim
