// The functions behind the type recur.role.
#include "pg/role.h"

namespace recur::api {
namespace {

int compare(FunctionCallInfo fcinfo) {
    return pg::compare_roles(PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));
}

}  // namespace

RECUR_SQL_FUNCTION(recur_role_in) { return pg::role_from_name(PG_GETARG_CSTRING(0)); }

RECUR_SQL_FUNCTION(recur_role_out) { PG_RETURN_CSTRING(pg::role_name(PG_GETARG_DATUM(0))); }

// The binary form is the name too, since an OID means nothing in another cluster.
RECUR_SQL_FUNCTION(recur_role_recv) {
    return pg::role_from_name(
        TextDatumGetCString(DirectFunctionCall1(textrecv, PG_GETARG_DATUM(0))));
}

RECUR_SQL_FUNCTION(recur_role_send) {
    return DirectFunctionCall1(textsend, CStringGetTextDatum(pg::role_name(PG_GETARG_DATUM(0))));
}

RECUR_SQL_FUNCTION(recur_role_oid) { PG_RETURN_OID(pg::role_oid(PG_GETARG_DATUM(0))); }

RECUR_SQL_FUNCTION(recur_role_can_run_jobs) { PG_RETURN_BOOL(!pg::find_lockout(PG_GETARG_OID(0))); }

RECUR_SQL_FUNCTION(recur_role_hash) { PG_RETURN_UINT32(pg::hash_role(PG_GETARG_DATUM(0))); }

RECUR_SQL_FUNCTION(recur_role_cmp) { PG_RETURN_INT32(compare(fcinfo)); }
RECUR_SQL_FUNCTION(recur_role_lt) { PG_RETURN_BOOL(compare(fcinfo) < 0); }
RECUR_SQL_FUNCTION(recur_role_le) { PG_RETURN_BOOL(compare(fcinfo) <= 0); }
RECUR_SQL_FUNCTION(recur_role_eq) { PG_RETURN_BOOL(compare(fcinfo) == 0); }
RECUR_SQL_FUNCTION(recur_role_ge) { PG_RETURN_BOOL(compare(fcinfo) >= 0); }
RECUR_SQL_FUNCTION(recur_role_gt) { PG_RETURN_BOOL(compare(fcinfo) > 0); }

}  // namespace recur::api
