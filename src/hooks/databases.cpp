#include "hooks/databases.h"

#include "ipc/dispatch.h"
#include "ipc/on_commit.h"
#include "ipc/queues.h"
#include "pg/command.h"
#include "pg/compat.h"
#include "table/catalog.h"

namespace recur::hooks {
namespace {

// Takes the lock that the statement is about to take, which keeps new workers from starting.
// False if there is no such database, or it is not the caller's.
bool clear_database(const char* name, LOCKMODE mode) {
    const Oid database = get_database_oid(name, true);
    if (!OidIsValid(database) || !pg::compat::owns_database(database, GetUserId())) {
        return false;
    }
    LockSharedObject(DatabaseRelationId, database, 0, mode);
    ipc::retire_workers(database, InvalidOid);
    return true;
}

struct Occupant {
    int pid;
    Oid owner;  // InvalidOid for a scheduler
    bool has_jobs;
};

// Whether the database has a worker that will leave by itself, or that the caller may not end.
// A scheduler runs nothing of anyone's, so it is ended here on the caller's behalf.
bool has_worker_to_wait_for(Oid database) {
    auto* first = static_cast<Occupant*>(palloc(sizeof(Occupant) * ipc::pool->slot_count));
    Occupant* last = first;
    ipc::with_pool_locked([&](const ipc::Pool& locked) {
        for (ipc::Slot& slot : locked) {
            if (slot.is_alive() && slot.lane.database == database && slot.pid != 0) {
                *last++ = {slot.pid, slot.lane.owner, slot.has_jobs()};
                if (slot.lane.kind == ipc::Kind::scheduler && slot.state == ipc::SlotState::busy) {
                    kill(slot.pid, SIGTERM);
                }
            }
        }
    });
    const bool found = std::any_of(first, last, [&](const Occupant& worker) {
        // One that waits for the database's lock has not connected, and is in nobody's way.
        const PGPROC* process = BackendPidGetProc(worker.pid);
        return process != nullptr && process->databaseId == database &&
               (!worker.has_jobs || !has_privs_of_role(GetUserId(), worker.owner));
    });
    pfree(first);
    return found;
}

// FORCE fails at once if it meets a process that the caller may not signal. So the workers get the
// five seconds to leave that they would get without FORCE.
void clear_database_by_force(const char* name) {
    const Oid database = get_database_oid(name, true);
    if (ipc::pool == nullptr || superuser() || database == MyDatabaseId ||
        !clear_database(name, AccessExclusiveLock)) {
        return;
    }
    const SteadyTime give_up_at = pg::steady_now() + 5s;
    while (has_worker_to_wait_for(database) && pg::steady_now() < give_up_at) {
        pg::sleep_on_latch(10ms);
    }
}

}  // namespace

// Settings and role attributes apply at connect, so a worker that is affected must connect anew.
// A subscription may stop the workers or let them go on.
void on_object_access(ObjectAccessType access, Oid catalog, Oid object, void* detail) {
    if (access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP) {
        return;
    }
    if (catalog == DatabaseRelationId) {
        if (access == OAT_DROP) {
            ipc::retire_workers(object, InvalidOid);
        }
        ipc::on_commit::reconnect_workers(object, InvalidOid);
    } else if (catalog == SubscriptionRelationId) {
        ipc::on_commit::reconnect_workers(MyDatabaseId, InvalidOid);
    } else if (catalog == AuthIdRelationId && access != OAT_POST_CREATE) {
        ipc::on_commit::reconnect_workers(InvalidOid, object);
    } else if (catalog == DbRoleSettingRelationId && access == OAT_POST_ALTER) {
        ipc::on_commit::reconnect_workers(
            object, static_cast<ObjectAccessPostAlter*>(detail)->auxiliary_id);
    }
}

void stand_aside_for(Node* statement) {
    if (IsA(statement, CreatedbStmt)) {
        DefElem* source = pg::find_option(castNode(CreatedbStmt, statement)->options, "template");
        if (source != nullptr && source->arg != nullptr) {
            clear_database(defGetString(source), ShareLock);
        }
    } else if (IsA(statement, DropdbStmt)) {
        const auto* drop = castNode(DropdbStmt, statement);
        // Inside a transaction block, the statement is about to be refused.
        if (pg::find_option(drop->options, "force") != nullptr && !IsTransactionBlock()) {
            clear_database_by_force(drop->dbname);
        }
    } else if (IsA(statement, RenameStmt)) {
        const auto* rename = castNode(RenameStmt, statement);
        if (rename->renameType == OBJECT_DATABASE) {
            clear_database(rename->subname, AccessExclusiveLock);
        }
    } else if (IsA(statement, AlterDatabaseStmt)) {
        const auto* alter = castNode(AlterDatabaseStmt, statement);
        if (pg::find_option(alter->options, "tablespace") != nullptr) {
            clear_database(alter->dbname, AccessExclusiveLock);
        }
    }
}

void after_commit_prepared() {
    if (OidIsValid(table::catalog::table_oids_if_installed()[0])) {
        ipc::queues::forget_all();
        ipc::post(ipc::scheduler_lane(MyDatabaseId), ipc::kRecheck);
    }
}

}  // namespace recur::hooks
