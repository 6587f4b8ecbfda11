// Only a superuser may write or lock the tables directly. Privileges and row-level security do not
// see to that alone: pg_write_all_data with BYPASSRLS passes both, and could forge a job for
// anyone.
#pragma once

#include "pg/postgres.h"

namespace recur::hooks {

[[noreturn]] void refuse_direct_access(Oid table);

// PostgreSQL lets any role lock an extension, through DEPENDS ON EXTENSION or a DROP that will
// fail.
void refuse_extension_lock(Node* statement);

// Before LOCK TABLE, since even a waiting request makes the workers queue behind it.
void refuse_table_locks(const LockStmt* statement);

// After LOCK TABLE, which may have reached the tables through a view.
void refuse_held_table_locks();

// Before a query starts.
void refuse_row_locks(const PlannedStmt* plan);

}  // namespace recur::hooks
