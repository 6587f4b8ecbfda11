#include "claim/leases.h"

#include "claim/ready_jobs.h"
#include "gates/events.h"
#include "gates/reviews.h"
#include "ipc/queues.h"
#include "pg/role.h"
#include "replication/subscriber.h"

namespace recur::claim {
namespace {

// The jobs of one owner in the queue.
struct Source {
    ipc::queues::Hint hint;
    Cursor cursor;
    ReadyJobs jobs;
    bool is_empty = false;

    Source(Store& store, std::string_view queue, Datum owner)
        : hint(ipc::queues::read_hint(queue, pg::role_oid(owner))),
          cursor(hint.from),
          jobs(store, cursor, owner, queue) {}
};

class Leasing {
public:
    Leasing(Store& store, const LeaseRequest& request, Tuplestorestate* leased)
        : store_(store), request_(request), leased_(leased) {}

    // True if the request has been met.
    bool take_jobs() {
        List* sources = find_sources();
        while (count_ < request_.max_jobs) {
            Source* next = oldest_of(sources);
            if (next == nullptr) {
                break;
            }
            const int most = list_length(sources) == 1 ? request_.max_jobs - count_ : 1;
            next->is_empty = !next->jobs.take(most, [&](Row& job) { return lease(*next, job); });
        }
        ListCell* cell = nullptr;
        foreach (cell, sources) {
            const auto* source = static_cast<Source*>(lfirst(cell));
            ipc::queues::update_hint(source->hint, source->jobs.first_seen());
        }
        return count_ == request_.max_jobs;
    }

private:
    List* find_sources() {
        MemoryContext memory = CurrentMemoryContext;
        List* sources = NIL;
        store_.for_each_value(
            job::claimable, {equal(job::queue, request_.queue)}, job::owner, [&](const Keys& keys) {
                const Datum owner = *keys.find(job::owner);
                if (request_.acts_for(owner)) {
                    MemoryContext row = MemoryContextSwitchTo(memory);
                    const Datum role = pg::role_datum(pg::role_oid(owner));
                    sources = lappend(
                        sources, new (palloc(sizeof(Source))) Source(store_, request_.queue, role));
                    MemoryContextSwitchTo(row);
                }
            });
        return sources;
    }

    // Priority orders one owner's jobs only, so between owners the one whose next job is oldest
    // goes.
    static Source* oldest_of(List* sources) {
        Source* oldest = nullptr;
        ListCell* cell = nullptr;
        foreach (cell, sources) {
            auto* source = static_cast<Source*>(lfirst(cell));
            if (!source->is_empty &&
                (oldest == nullptr || source->jobs.first_due_at() < oldest->jobs.first_due_at())) {
                oldest = source;
            }
        }
        return oldest;
    }

    Offer lease(Source& source, Row& job) {
        if (!request_.acts_for(job.get(job::owner))) {
            return Offer::passed;
        }
        const WallTime now = pg::now();
        const Offer result =
            source.jobs.start(job, now, lease_end(job, now, add(now, request_.lease)));
        if (result != Offer::taken) {
            return result;
        }
        if (const auto lockout = pg::find_lockout(pg::role_oid(job.get(job::owner)))) {
            fail_attempt(store_, job,
                         {lockout->sqlstate, lockout->message, nullptr, lockout->hint});
            return Offer::removed;
        }
        tuplestore_puttuple(leased_, store_.as_tuple(job));
        count_++;
        return Offer::taken;
    }

    Store& store_;
    const LeaseRequest& request_;
    Tuplestorestate* leased_;
    int count_ = 0;
};

// The scheduler ends lapsed leases too, but a claim should not depend on when.
void end_own_lapsed_leases(Store& store, const LeaseRequest& request) {
    const WallTime now = pg::now();
    store.for_each(job::running, {at_most(job::lease_expires_at, now)}, [&](Row& job) {
        if (job.find(job::queue) == request.queue && request.acts_for(job.get(job::owner))) {
            end_lease_if_lapsed(store, job, now);
        }
        return Next::go_on;
    });
    run_reviews(store);
}

}  // namespace

void lease_jobs(Store& store, const LeaseRequest& request, Tuplestorestate* leased) {
    if (replication::is_subscriber()) {
        return;
    }
    end_own_lapsed_leases(store, request);
    Leasing leasing(store, request, leased);
    if (!leasing.take_jobs()) {
        run_reviews(store);
        if (carry_out_own_requests(store, request.acts_for)) {
            leasing.take_jobs();
        }
    }
}

Lock end_lease_if_lapsed(Store& store, Row& job, WallTime now) {
    constexpr Failure kLapsed{ERRCODE_QUERY_CANCELED, "the worker's lease ran out", nullptr,
                              "Claim with a longer lease, or call recur.extend_lease(). No lease "
                              "outlasts the job's timeout."};
    constexpr Failure kLostDelivery{kLapsed.sqlstate, kLapsed.message, nullptr,
                                    "The worker that was sending the job was cut off, as by a "
                                    "crash or a failover. The receiver may have acted on it."};
    const Lock lock = lock_job_if(store, job, Wait::no, [&](const Row& latest) {
        return is(latest, State::running) &&
               latest.find(job::lease_expires_at).value_or(kNever) <= now;
    });
    const Failure& failure = job.has(job::delivery_key) ? kLostDelivery : kLapsed;
    return lock != Lock::taken || try_to_fail(store, job, failure) ? lock : Lock::gone;
}

WallTime lease_end(const Row& job, WallTime started_at, WallTime end) {
    const auto timeout = job.find(job::timeout);
    return timeout ? std::min(end, add(started_at, pg::duration_of(*timeout))) : end;
}

}  // namespace recur::claim
