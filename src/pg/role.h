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
uint32 hash_role(Datum role);

// Why jobs cannot run as this role in this database.
struct Lockout {
    int sqlstate;
    const char* message;
    const char* hint;
};

std::optional<Lockout> find_lockout(Oid role);

// Raises the lockout, if there is one.
void require_login(Oid role);

// Whether `member` may SET ROLE to `role`, which gives its attributes and not only its privileges.
bool may_become(Oid member, Oid role);
void require_may_become(Oid role);

// Runs `action` as index maintenance does: as that role, and unable to leave anything behind in the
// session. After an error, the abort restores the caller.
template <typename Action>
void as_role(Oid role, Action action) {
    Oid caller = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&caller, &context);
    SetUserIdAndSecContext(role, context | SECURITY_RESTRICTED_OPERATION);
    const int settings = NewGUCNestLevel();
    action();
    AtEOXact_GUC(false, settings);
    SetUserIdAndSecContext(caller, context);
}

}  // namespace recur::pg
