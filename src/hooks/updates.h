// Notices ALTER EXTENSION pg_recur UPDATE, also to a version that this library does not know.
#pragma once

#include "ipc/on_commit.h"
#include "table/catalog.h"

namespace recur::hooks {

inline void after_alter_extension(const AlterExtensionStmt* statement) {
    if (strcmp(statement->extname, "pg_recur") == 0) {
        table::catalog::announce_update();
        ipc::on_commit::reconnect_workers(MyDatabaseId, InvalidOid);
    }
}

}  // namespace recur::hooks
