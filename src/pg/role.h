// Values of the SQL type recur.role, and what a role may do with jobs.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

Datum role_datum(Oid role);

// InvalidOid if the role did not exist when the value was read in.
Oid role_oid(Datum role);

Datum role_from_name(const char* name);
char* role_name(Datum role);
int compare_roles(Datum left, Datum right);

// Why jobs cannot run as this role in this database.
struct Lockout {
    int sqlstate;
    const char* message;
    const char* hint;
};

std::optional<Lockout> find_lockout(Oid role);

// Raises the lockout, if there is one.
void require_login(Oid role);

// False once the session's user has lost the membership behind its default `role` setting.
bool may_keep_current_role();

}  // namespace recur::pg
