#include "update/locks.h"

#include "pg/compat.h"
#include "update/trial.h"
#include "update/versions.h"

namespace recur::update {
namespace {

constexpr int kLongestQueueingMs = 500;

// A prepared transaction has no process, and is known by the lock on its own id.
constexpr const char* kHolders = R"(
    WITH locks AS (SELECT * FROM pg_locks WHERE granted AND pid IS DISTINCT FROM pg_backend_pid())
    SELECT string_agg(DISTINCT coalesce('process ' || pid, (
        SELECT 'prepared transaction ' || quote_literal(gid)
        FROM locks own JOIN pg_prepared_xacts ON transaction = own.transactionid
        WHERE own.virtualtransaction = locks.virtualtransaction LIMIT 1)), ', ')
    FROM locks
    WHERE database = %u AND (relation IN (0%s) OR (classid, objid) = (%u, %u)))";

List* relations_to_lock() {
    List* relations = NIL;
    List* extensions = extension_and_companions();
    ListCell* cell = nullptr;
    foreach (cell, extensions) {
        const Oid extension = static_cast<Extension*>(lfirst(cell))->oid;
        relations = list_concat(relations, members_of(extension, RelationRelationId));
    }
    return relations;
}

const char* describe_holders(Oid extension) {
    StringInfoData oids;
    initStringInfo(&oids);
    List* relations = relations_to_lock();
    ListCell* cell = nullptr;
    foreach (cell, relations) {
        appendStringInfo(&oids, ", %u", lfirst_oid(cell));
    }
    const char* holders = "another transaction";
    MemoryContext caller = CurrentMemoryContext;
    with_settings({{"search_path", "pg_catalog, pg_temp"}}, [&] {
        SPI_connect();
        SPI_execute(psprintf(kHolders, MyDatabaseId, oids.data, ExtensionRelationId, extension),
                    false, 0);
        if (const char* found = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)) {
            holders = MemoryContextStrdup(caller, found);
        }
        SPI_finish();
    });
    return holders;
}

void lock_all(Oid extension) {
    LockDatabaseObject(ExtensionRelationId, extension, 0, AccessExclusiveLock);
    List* relations = relations_to_lock();
    ListCell* cell = nullptr;
    foreach (cell, relations) {
        LockRelationOid(lfirst_oid(cell), AccessExclusiveLock);
    }
    // A timeout may have come together with the last lock.
    CHECK_FOR_INTERRUPTS();
}

bool holds_any_lock(const LOCKTAG& tag) {
    for (LOCKMODE mode = AccessShareLock; mode <= AccessExclusiveLock; mode++) {
        if (pg::compat::holds_lock(tag, mode)) {
            return true;
        }
    }
    return false;
}

}  // namespace

const char* try_locks() {
    const Oid extension = get_extension_oid(kExtension, false);
    const int wait_ms = std::clamp(DeadlockTimeout / 2, 2, kLongestQueueingMs);
    // Only a deadlock check makes autovacuum give way, so this one's must come within its wait.
    ErrorData* error = try_out(Keep::yes, [&] {
        with_settings({{"lock_timeout", psprintf("%d", wait_ms)},
                       {"deadlock_timeout", psprintf("%d", wait_ms / 2)},
                       {"log_lock_waits", "off"}},
                      [&] { lock_all(extension); });
    });
    if (error != nullptr && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
        error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED) {
        ReThrowError(error);
    }
    return error != nullptr ? describe_holders(extension) : nullptr;
}

void take_locks(Duration lock_timeout) {
    const bool is_hasty = lock_timeout > 0s && lock_timeout < kPatience;
    const SteadyTime give_up_at = pg::steady_now() + (is_hasty ? lock_timeout : kPatience);
    while (const char* holders = try_locks()) {
        if (pg::steady_now() >= give_up_at) {
            ereport(ERROR,
                    errcode(is_hasty ? ERRCODE_LOCK_NOT_AVAILABLE
                                     : ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("the update of pg_recur is held up by %s", holders),
                    errhint("End the transaction that has used pg_recur, and try again."));
        }
        // Lets those through who have queued behind the try.
        pg::sleep_on_latch(100ms);
    }
}

bool is_in_way_of_update() {
    List* relations = relations_to_lock();
    ListCell* cell = nullptr;
    foreach (cell, relations) {
        LOCKTAG tag;
        SET_LOCKTAG_RELATION(tag, MyDatabaseId, lfirst_oid(cell));
        if (holds_any_lock(tag)) {
            return true;
        }
    }
    return false;
}

}  // namespace recur::update
