// ALTER EXTENSION pg_recur UPDATE, whoever runs it, and the statements of its scripts.
#pragma once

#include "ipc/on_commit.h"
#include "table/catalog.h"
#include "update/locks.h"
#include "update/make_room.h"
#include "update/versions.h"

namespace recur::hooks {

// `run` carries out the statement.
template <typename Run>
void run_beside_update(Node* statement, Run run) {
    if (update::is_in_own_script()) {
        update::free_name_for(statement);
        const auto hidden = update::hide_users_of_row_type(statement);
        run();
        if (hidden) {
            update::show_again(*hidden);
        }
    } else if (IsA(statement, AlterExtensionStmt) &&
               strcmp(castNode(AlterExtensionStmt, statement)->extname, update::kExtension) == 0) {
        // Before PostgreSQL reads the version, since the scheduler may be making the same update.
        if (superuser() && !XactReadOnly && update::is_outdated()) {
            update::take_locks(std::chrono::milliseconds(LockTimeout));
        }
        run();
        table::catalog::announce_update();
        ipc::on_commit::reconnect_workers(MyDatabaseId, InvalidOid);
    } else {
        run();
    }
}

inline void before_query_of_update(const PlannedStmt& statement) {
    if (update::is_in_own_script()) {
        update::overlook_publications(statement);
    }
}

}  // namespace recur::hooks
