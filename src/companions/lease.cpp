#include "companions/lease.h"

#include "gates/events.h"
#include "pg/role.h"

namespace recur::companions {

using claim::Offer;
using gates::Store;
using jobs::Event;
using jobs::Row;

namespace {

constexpr Duration kLease = 15s;
constexpr Duration kRenewWithin = 8s;
constexpr Duration kGrace = 3s;

WallTime lease_end(WallTime started_at, Duration timeout, WallTime now) {
    return std::min(now + kLease, add(started_at, timeout + kGrace));
}

// Not random, so that it is the same again if a failover loses the claim, or even the firing of the
// schedule. Not the job's id alone, which two databases may share. And stored, because a restore
// changes much of what it is made from.
Datum new_key(const Row& job) {
    const bool is_occurrence =
        job.has(job::schedule_id) && !job.has(job::run_id) && !job.get(job::manual);
    const varlena* payload = PG_DETOAST_DATUM(job.get(job::payload));
    const std::array<int64, 7> facts{
        static_cast<int64>(GetSystemIdentifier()),
        MyDatabaseId,
        job.find(job::schedule_id).value_or(0),
        is_occurrence ? 0 : job.get(job::id),
        pg::timestamp(job.get(job::scheduled_for)),
        job.get(job::attempt),
        hash_bytes(reinterpret_cast<const unsigned char*>(payload), VARSIZE(payload))};
    const Datum digest = OidFunctionCall1(
        F_SHA256, pg::text_datum({reinterpret_cast<const char*>(facts.data()), sizeof facts}));
    char* uuid = static_cast<char*>(palloc(16));
    memcpy(uuid, pg::text_view(digest).data(), 16);
    // Some receivers insist on version 4.
    uuid[6] = static_cast<char>((uuid[6] & 0x0f) | 0x40);
    uuid[8] = static_cast<char>((uuid[8] & 0x3f) | 0x80);
    return PointerGetDatum(uuid);
}

bool may_repeat(const Row& job) {
    return job.get(job::max_attempts) - job.get(job::extra_attempts) > 1;
}

Lease* new_lease(const Row& job, Duration timeout) {
    // Until it is whole, an error frees it.
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "pg_recur delivery", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const auto schedule_name = job.find(job::schedule_name);
    const pg::Delivery delivery{memory,
                                pg::c_string(job.get(job::queue)),
                                pg::role_oid(job.get(job::owner)),
                                OidOutputFunctionCall(F_UUID_OUT, job.get(job::delivery_key)),
                                PointerGetDatum(PG_DETOAST_DATUM_COPY(job.get(job::payload))),
                                timeout,
                                may_repeat(job),
                                schedule_name ? pg::c_string(*schedule_name) : nullptr,
                                job.find(job::day),
                                job.find(job::period_start),
                                job.find(job::period_end),
                                nullptr,
                                false};
    auto* lease = new (palloc(sizeof(Lease)))
        Lease{delivery, job.get(job::id), job.get(job::attempt), job.get(job::started_at),
              job.has(job::limit_name) || job.has(job::schedule_id) || job.has(job::run_id) ||
                  job.has(job::unique_key)};
    MemoryContextSwitchTo(caller);
    MemoryContextSetParent(memory, TopMemoryContext);
    return lease;
}

// The scheduler commits without a flush, and so may a client.
bool is_durable(const Row& job) {
    const TransactionId writer = HeapTupleHeaderGetXmin(job.stored->t_data);
    return HeapTupleHeaderXminCommitted(job.stored->t_data) ||
           (!job.is_uncommitted() && !XLogNeedsFlush(TransactionIdGetCommitLSN(writer)));
}

// A lease that has run out still holds until the scheduler has ended it.
bool holds(const Lease& lease, const Row& job) {
    return is(job, jobs::State::running) && job.get(job::attempt) == lease.attempt &&
           job.get(job::started_at) == lease.started_at;
}

std::optional<Row> find_held_job(Store& store, Lease& lease) {
    const auto job = jobs::find_job(store, lease.job_id);
    lease.is_over = !job || !holds(lease, *job);
    return lease.is_over ? std::nullopt : job;
}

// False if someone has the row locked. A write that a DBA's index refuses is not tried again: the
// lease runs out instead.
template <typename Change>
bool change_job(Store& store, const Lease& lease, Row& job, Change change) {
    const jobs::Lock lock = jobs::lock_job_if(
        store, job, jobs::Wait::no, [&](const Row& latest) { return holds(lease, latest); });
    if (lock == jobs::Lock::taken) {
        gates::contain_errors(store, lease.job_id, change);
    }
    return lock != jobs::Lock::busy;
}

}  // namespace

Offer take_lease(Store& store, claim::ReadyJobs& jobs, Row& job, Duration default_timeout,
                 List*& leases) {
    const Duration timeout =
        job.has(job::timeout) ? pg::duration_of(job.get(job::timeout)) : default_timeout;
    if (!job.has(job::delivery_key)) {
        job.set(job::delivery_key, new_key(job));
    }
    const bool was_durable = is_durable(job);
    const WallTime now = pg::now();
    const Offer offer = jobs.start(job, now, lease_end(now, timeout, now));
    if (offer != Offer::taken) {
        return offer;
    }
    if (const auto lockout = pg::find_lockout(pg::role_oid(job.get(job::owner)))) {
        gates::fail_attempt(store, job,
                            {lockout->sqlstate, lockout->message, nullptr, lockout->hint});
        return Offer::removed;
    }
    Lease* lease = new_lease(job, timeout);
    lease->needs_flush = !was_durable || job.get(job::attempt) == job.get(job::max_attempts);
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    leases = lappend(leases, lease);
    MemoryContextSwitchTo(caller);
    return Offer::taken;
}

void renew_lease(Store& store, Lease& lease) {
    auto job = find_held_job(store, lease);
    const WallTime now = pg::now();
    const WallTime end = lease_end(lease.started_at, lease.delivery.timeout, now);
    if (job && job->find(job::lease_expires_at) < std::min(end, now + kRenewWithin)) {
        change_job(store, lease, *job, [&](Store& own) {
            gates::apply(own, *job, {Event::extend_lease, end});
        });
    }
}

void record_result(Store& store, Lease& lease) {
    const pg::DeliveryResult& result = *lease.result;
    auto job = find_held_job(store, lease);
    lease.is_over = !job || change_job(store, lease, *job, [&](Store& own) {
        if (result.sqlstate == 0) {
            job->set(job::output, result.output);
            gates::apply(own, *job, {Event::succeed});
            return;
        }
        const jobs::Failure failure{result.sqlstate, result.message, nullptr, result.hint};
        gates::apply(
            own, *job,
            {result.may_retry ? Event::fail : Event::give_up, pg::now() + result.least_delay},
            &failure);
    });
}

void give_back(Store& store, Lease& lease, bool is_blameless) {
    auto job = find_held_job(store, lease);
    lease.is_over = !job || change_job(store, lease, *job, [&](Store& own) {
        if (is_blameless && lease.delivery.may_repeat) {
            gates::apply(own, *job, {Event::refund});
        } else {
            gates::fail_attempt(
                own, *job,
                {ERRCODE_ADMIN_SHUTDOWN, "the job's worker was stopped before an answer came",
                 nullptr, "The receiver may have acted on it."});
        }
    });
}

}  // namespace recur::companions
