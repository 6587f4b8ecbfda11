#include "hooks/databases.h"

#include "ipc/dispatch.h"
#include "ipc/on_commit.h"
#include "pg/command.h"
#include "table/catalog.h"

namespace recur::hooks {
namespace {

bool caller_owns(Oid database) {
#if PG_VERSION_NUM >= 160000
    return object_ownercheck(DatabaseRelationId, database, GetUserId());
#else
    return pg_database_ownercheck(database, GetUserId());
#endif
}

// Takes the lock that the statement is about to take, which keeps new workers from starting.
void clear_database(const char* name, LOCKMODE mode) {
    const Oid database = get_database_oid(name, true);
    if (OidIsValid(database) && caller_owns(database)) {
        LockSharedObject(DatabaseRelationId, database, 0, mode);
        ipc::retire_workers(database, InvalidOid);
    }
}

}  // namespace

// Settings and role attributes apply at connect, so a worker that is affected must connect anew.
void on_object_access(ObjectAccessType access, Oid catalog, Oid object, void* detail) {
    if (access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP) {
        return;
    }
    if (catalog == DatabaseRelationId) {
        if (access == OAT_DROP) {
            ipc::retire_workers(object, InvalidOid);
        }
        ipc::on_commit::reconnect_workers(object, InvalidOid);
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
    if (OidIsValid(store::catalog::table_oids_if_installed()[0])) {
        ipc::post(ipc::scheduler_lane(MyDatabaseId), ipc::kRecheck);
    }
}

}  // namespace recur::hooks
