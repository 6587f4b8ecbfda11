#include "gates/limit_use.h"

#include "table/name_lock.h"

namespace recur::gates {
namespace {

constexpr int kMostNamesLocked = 16;

// False if this transaction has locked too many.
bool lock_name(std::string_view name) {
    static TransactionId counted_for = InvalidTransactionId;
    static int locked = 0;
    if (std::exchange(counted_for, GetTopTransactionId()) != GetTopTransactionId()) {
        locked = 0;
    }
    if (locked == kMostNamesLocked) {
        return false;
    }
    const LOCKTAG tag = table::name_lock(Table::limits, 0, name);
    locked += static_cast<int>(LockAcquire(&tag, RowShareLock, false, false) == LOCKACQUIRE_OK);
    return true;
}

}  // namespace

std::optional<Row> hold_limit(Store& store, std::string_view name) {
    const bool has_name = lock_name(name);
    for (;;) {
        std::optional<Row> limit;
        MemoryContext memory = CurrentMemoryContext;
        store.for_each(limit::by_name, {equal(limit::name, name)},
                       [&](const Row& version) {
                           if (version.presence != Presence::arriving) {
                               limit = store.copy(version, memory);
                           }
                           return limit ? Next::stop : Next::go_on;
                       },
                       {BackwardScanDirection, true});
        // This lock waits for a delete, and not for recur.set_limit().
        if (!limit || (has_name && limit->presence == Presence::settled) ||
            store.lock_version(*limit, Wait::yes, LockTupleKeyShare) == Lock::taken) {
            return limit;
        }
    }
}

void remove_limit(Store& store, const Row& limit) {
    const LOCKTAG tag = table::name_lock(Table::limits, 0, limit.get(limit::name));
    LockAcquire(&tag, ExclusiveLock, false, false);
    store.remove(limit);
    LockRelease(&tag, ExclusiveLock, false);
    store.remove_all(limit_start::by_key, {same_as(limit_start::limit_name, limit, limit::name)});
}

bool limit_is_in_use(Store& store, std::string_view name, bool (*ignores)(Datum owner)) {
    bool found = false;
    const auto look_at = [&](const table::Opaque& column) {
        return [&, owner = &column](const Row& user) {
            found = found || ignores == nullptr || !ignores(user.get(*owner));
            return found ? Next::stop : Next::go_on;
        };
    };
    store.for_each(schedule::by_limit, {equal(schedule::limit_name, name)},
                   look_at(schedule::owner));
    table::with_one_snapshot([&](Snapshot snapshot) {
        for (const table::Index* index : {&job::limit_pending, &job::limit_running}) {
            store.for_each(*index, {equal(job::limit_name, name)}, look_at(job::owner),
                           {ForwardScanDirection, false, snapshot});
        }
    });
    return found;
}

}  // namespace recur::gates
