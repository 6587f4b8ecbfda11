// What ALTER ROLE ... SET has stored.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// The role's own value for this database, or else for all databases. Null if it has neither.
// InvalidOid asks for what is set for every role.
const char* find_role_setting(Oid role, const char* name);

// A list of DefElem that turn this session's defaults into those that a login of the role's would
// have. A later one overrides an earlier.
List* settings_at_login(Oid role);

// Runs `connect`, and leaves the process with the settings of the server and the database only.
void without_role_settings(void (*connect)());

}  // namespace recur::pg
