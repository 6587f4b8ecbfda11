// Makes DROP OWNED and REASSIGN OWNED reach the extension's rows. Call these after the statement
// itself has succeeded, and so has checked the caller's privileges.
#pragma once

#include "pg/postgres.h"

namespace recur::hooks {

void after_drop_owned(const DropOwnedStmt* statement);
void after_reassign_owned(const ReassignOwnedStmt* statement);

}  // namespace recur::hooks
