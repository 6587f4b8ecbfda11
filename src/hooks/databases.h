// Keeps the workers in step with DDL on databases and roles. These run in the session that does it.
#pragma once

#include "pg/postgres.h"

namespace recur::hooks {

void on_object_access(ObjectAccessType access, Oid catalog, Oid object, void* detail);

// Has a database's workers leave before a statement that needs it to have no connections.
void stand_aside_for(Node* statement);

// A prepared transaction sends no wake-ups of its own.
void after_commit_prepared();

}  // namespace recur::hooks
