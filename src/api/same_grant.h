// Every role may call a function that an update adds. Where that does the work of an older one, a
// DBA's revoke on the older one must hold for it too.
#pragma once

#include "pg/compat.h"

namespace recur::api {

// Raises 42501 unless the caller may execute that function of schema recur.
inline void require_execute_on(const char* name) {
    FuncCandidateList function = pg::compat::functions_named(
        list_make2(makeString(pstrdup("recur")), makeString(pstrdup(name))));
    if (function == nullptr ||
        pg::compat::check_function(function->oid, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK) {
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, name);
    }
}

}  // namespace recur::api
