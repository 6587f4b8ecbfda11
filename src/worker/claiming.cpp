#include "worker/claiming.h"

#include "claim/ready_jobs.h"
#include "claim/restore_lock.h"
#include "ipc/counters.h"
#include "ipc/on_commit.h"
#include "ipc/permits.h"
#include "job/errors.h"
#include "pg/handler.h"
#include "pg/role.h"
#include "pg/settings.h"
#include "worker/transaction.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;
using claim::Offer;
using ipc::Permit;
using jobs::Row;

namespace {

// From here on, a job must leave an executor to the more urgent ones.
constexpr int kFirstLowPriority = 4;

constexpr Size kLargestBatchBytes = Size{64} * 1024 * 1024;

// A batch looks past this many other jobs, and this many more for each one that it takes.
constexpr int kPassedAtFirst = 100;
constexpr int kPassedForEach = 10;

// The job that crashed the server may have lost its claim in that crash. It runs again soon.
constexpr Duration kCautionAfterCrash = 60s;

// A flush this seldom costs nothing, and spares most jobs even one start that is not counted.
constexpr Duration kCheapFlushPause = 1s;

claim::Cursor cursor;
Revisit revisit;
bool pass_is_uncommitted = false;

// A job that has been tried before runs alone, since it would only fail its batch again.
bool may_share_batch(const Row& job) { return job.get(job::attempt) == 0; }

class Pass {
public:
    Pass(gates::Store& store, Claim& claim)
        : store_(store),
          claim_(claim),
          ready_(store, cursor, pg::role_datum(own_slot::lane().owner), std::nullopt) {}

    gates::ScanEnd run() {
        ready_.take(1, [&](Row& job) { return take_first(job); });
        if (batch_priority_) {
            ready_.scan(*batch_priority_, [&](Row& job) { return add_to_batch(job); });
        }
        gates::ScanEnd end{kNever, ready_.passed_locked()};
        const WallTime now = pg::now();
        for (int priority = 1; priority <= ipc::kPriorityLevels; priority++) {
            WallTime at = ready_.next_at(priority);
            if (at <= now && priority >= kFirstLowPriority &&
                (lacks_low_permit_ || !ipc::permit_is_left(Permit::low_priority))) {
                at = now + kBlockedPause;
            }
            end.next_at = std::min(end.next_at, is_restoring_ ? now + claim::kRestorePause : at);
        }
        return end;
    }

private:
    Offer take_first(Row& job) {
        const int32 priority = job.get(job::priority);
        // Asked after the row has been read, since a restore may have begun in between.
        is_restoring_ = is_restoring_ || claim::restore_is_running();
        if (is_restoring_ || (lacks_low_permit_ && priority >= kFirstLowPriority)) {
            return Offer::enough;
        }
        const WallTime now = pg::now();
        first_id_ = last_id_ = job.get(job::id);
        own_slot::list_claimed(first_id_, last_id_, now);
        const bool is_suspect = jobs::is_crash_suspect(store_, job);
        const bool starts_batch = job.has(job::handler) &&
                                  pg::names_batch_handler(job.get(job::handler)) &&
                                  may_share_batch(job);
        const bool has_run_before = job.has(job::started_at);
        Offer result = Offer::deferred;
        if (priority >= kFirstLowPriority && !ipc::take_permit(Permit::low_priority)) {
            lacks_low_permit_ = true;
            result = Offer::enough;
        } else if (!is_suspect || ipc::take_permit(Permit::crash_suspect)) {
            result = ready_.start(job, now, std::nullopt);
        }
        if (result != Offer::taken) {
            own_slot::unlist_claimed();
            return result;
        }
        claim_.add(job);
        if (claim_.started_at != now) {
            own_slot::list_claimed(first_id_, last_id_, claim_.started_at);
        }
        if (has_run_before) {
            claim_.read_position(store_, job);
        }
        claim_.must_be_flushed = claim_.must_be_flushed || is_suspect;
        batch_priority_ = starts_batch ? std::optional(priority) : std::nullopt;
        return result;
    }

    [[nodiscard]] bool fits_batch(const Row& job) const {
        const auto timeout = job.find(job::timeout);
        return job.find(job::handler) == claim_.handler && may_share_batch(job) &&
               (timeout ? pg::duration_of(*timeout) : 0s) == claim_.timeout;
    }

    Offer add_to_batch(Row& job) {
        if (claim_.count >= pg::settings.max_batch ||
            passed_ > kPassedAtFirst + kPassedForEach * claim_.count ||
            MemoryContextMemAllocated(claim_.memory, false) > kLargestBatchBytes) {
            return Offer::enough;
        }
        if (!fits_batch(job)) {
            passed_++;
            return Offer::passed;
        }
        const Offer result =
            ready_.start(job, claim_.started_at, std::nullopt, gates::StartTime::as_given);
        if (result == Offer::taken) {
            claim_.add(job);
            first_id_ = std::min(first_id_, job.get(job::id));
            last_id_ = std::max(last_id_, job.get(job::id));
            own_slot::list_claimed(first_id_, last_id_, claim_.started_at);
        }
        return result;
    }

    gates::Store& store_;
    Claim& claim_;
    claim::ReadyJobs ready_;
    bool is_restoring_ = false;
    bool lacks_low_permit_ = false;
    std::optional<int> batch_priority_;
    int passed_ = 0;
    int64 first_id_ = 0;
    int64 last_id_ = 0;
};

}  // namespace

void claim_next(gates::Store& store, Claim& claim) {
    Assert(claim.count == 0);
    pass_is_uncommitted = true;
    // The job that has just ended may have made way for another.
    gates::run_reviews(store);
    ipc::stop_waiting_for_permits();
    cursor.rewind(own_slot::take_wake_up().rewind);
    cursor.rewind(ipc::on_commit::unsent_wake_up(own_slot::lane()).rewind);
    own_slot::publish(revisit.after(Pass(store, claim).run()));
}

void confirm_claim(const Claim& claim, XLogRecPtr commit_end) {
    static SteadyTime flushed_at{};
    pass_is_uncommitted = false;
    if (claim.count > 0 && (claim.must_be_flushed || synchronous_commit != SYNCHRONOUS_COMMIT_OFF ||
                            pg::steady_now() - flushed_at > kCheapFlushPause ||
                            ipc::counters::is_soon_after_crash(kCautionAfterCrash))) {
        XLogFlush(commit_end);
        flushed_at = pg::steady_now();
    }
}

void undo_claim(Claim& claim) {
    if (std::exchange(pass_is_uncommitted, false)) {
        cursor = claim::Cursor();
        claim.clear();
        own_slot::unlist_claimed();
        own_slot::publish(kLongAgo);
    }
}

}  // namespace recur::worker
