#include "companions/deliveries.h"

#include "claim/restore_lock.h"
#include "companions/backlog.h"
#include "pg/settings.h"
#include "pg/subtransaction.h"
#include "worker/transaction.h"

namespace recur::companions::deliveries {

using gates::Store;
using worker::Flush;

namespace {

// Nothing is sent or received during a flush, so this is long beside one.
constexpr Duration kLongestUnflushed = 100ms;

pg::QueuePrefix prefix{};
const pg::QueueService* service = nullptr;
int capacity = 0;
bool has_service_gone = false;

List* leases = NIL;
SteadyTime flushed_at{};
SteadyTime watch_at{};

// A cancel or a revoke sends no wake-up, so the rows are read again: more seldom when they are
// many.
Duration watch_interval() { return std::clamp<Duration>(count() * 2ms, 250ms, 1s); }

void take_from_service(Lease& lease) {
    if (std::exchange(lease.is_with_service, false)) {
        service->stop(lease.delivery);
    }
}

// What `action` raises is the attempt's failure. False if it did.
template <typename Action>
bool ask_service(Lease& lease, MemoryContext memory, Action action) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const ErrorData* error = pg::error_of(action);
    MemoryContextSwitchTo(lease.delivery.memory);
    if (error != nullptr) {
        lease.result = {0, error->sqlerrcode, pstrdup(error->message),
                        error->hint != nullptr ? pstrdup(error->hint) : nullptr};
        take_from_service(lease);
    }
    MemoryContextSwitchTo(caller);
    return error == nullptr;
}

void conclude(Lease& lease) {
    if (lease.is_with_service && lease.delivery.is_done) {
        ask_service(lease, lease.delivery.memory,
                    [&] { lease.result = service->conclude(lease.delivery); });
        take_from_service(lease);
    }
}

void check_all() {
    const pg::Delivery* allowed = nullptr;
    for_each_lease(leases, [&](Lease& lease) {
        const pg::Delivery& delivery = lease.delivery;
        const bool is_known = allowed != nullptr && allowed->owner == delivery.owner &&
                              strcmp(allowed->queue, delivery.queue) == 0;
        if (lease.is_with_service && !is_known && ask_service(lease, CurrentMemoryContext, [&] {
                service->check(delivery.queue, delivery.owner);
            })) {
            allowed = &delivery;
        }
    });
}

// The service sends nothing until advance(), which comes after the commit.
void start(Lease& lease) {
    lease.is_with_service = ask_service(lease, lease.delivery.memory, [&] {
        service->check(lease.delivery.queue, lease.delivery.owner);
        service->start(lease.delivery);
    });
    if (!lease.is_with_service) {
        watch_at = {};
    }
}

template <typename Test>
void forget_if(Test is_gone) {
    ListCell* cell = nullptr;
    foreach (cell, leases) {
        if (auto& lease = *static_cast<Lease*>(lfirst(cell)); is_gone(lease)) {
            take_from_service(lease);
            MemoryContextDelete(lease.delivery.memory);
            leases = foreach_delete_current(leases, cell);
        }
    }
}

void record_and_take(Store& store, bool may_take) {
    for_each_lease(leases, conclude);
    const bool watches = pg::steady_now() >= watch_at;
    if (watches) {
        has_service_gone = pg::find_queue_service(prefix) == nullptr;
        check_all();
    }
    for_each_lease(leases, [&](Lease& lease) {
        if (lease.result) {
            record_result(store, lease);
        } else if (watches) {
            renew_lease(store, lease);
        }
        // The scheduler would tell of a job that this lets through, but only after its pause.
        if (lease.is_over && lease.may_release_others) {
            backlog::note_change();
        }
    });
    watch_at = watches ? pg::steady_now() + watch_interval() : watch_at;
    if (!may_take || has_service_gone) {
        return;
    }
    gates::run_reviews(store);
    const int before = count();
    backlog::take(store, prefix, *service, capacity, leases);
    if (count() > before && claim::restore_is_running()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("a restore has begun"));
    }
    for (int i = before; i < count(); i++) {
        start(*static_cast<Lease*>(list_nth(leases, i)));
    }
}

bool any(bool (*test)(const Lease&)) {
    bool found = false;
    for_each_lease(leases, [&](const Lease& lease) { found = found || test(lease); });
    return found;
}

void flush_if_needed() {
    const SteadyTime now = pg::steady_now();
    if (backlog::is_empty() || now - flushed_at >= kLongestUnflushed || any([](const Lease& lease) {
            return lease.needs_flush && (!lease.is_committed || lease.is_over);
        })) {
        ForceSyncCommit();
        flushed_at = now;
    }
}

}  // namespace

pgsocket open(const pg::QueuePrefix& served) {
    prefix = served;
    worker::begin_own_transaction(Flush::later);
    worker::require_extension();
    service = pg::find_queue_service(prefix);
    worker::commit_transaction();
    if (service == nullptr) {
        worker::leave(ipc::Outcome::absent);
    }
    const pg::QueueService::Opened opened = service->open();
    capacity = opened.capacity;
    return opened.socket;
}

int count() { return list_length(leases); }

Duration advance() {
    const Duration until_watch = watch_at - pg::steady_now();
    return std::min(service->advance(), until_watch > 0s ? until_watch : kLongestSleep);
}

bool need_settling() {
    return count() > 0 && (pg::steady_now() >= watch_at || any([](const Lease& lease) {
                               return lease.is_with_service && lease.delivery.is_done;
                           }));
}

void settle(bool may_take) {
    worker::in_own_transaction(Flush::later, [&](Store& store) {
        record_and_take(store, may_take);
        flush_if_needed();
    });
    for_each_lease(leases, [](Lease& lease) { lease.is_committed = true; });
    forget_if([](const Lease& lease) { return lease.is_over; });
}

void undo_settle() {
    forget_if([](const Lease& lease) { return !lease.is_committed; });
    for_each_lease(leases, [](Lease& lease) { lease.is_over = false; });
    backlog::note_change();
    watch_at = {};
}

bool is_service_gone() { return has_service_gone; }

void abandon(bool is_blameless) {
    worker::in_own_transaction_if_installed(Flush::now, [&](Store& store) {
        for_each_lease(leases, [&](Lease& lease) {
            conclude(lease);
            lease.result ? record_result(store, lease) : give_back(store, lease, is_blameless);
        });
    });
}

}  // namespace recur::companions::deliveries
