#include "pg/payload_check.h"

namespace recur::pg {
namespace {

// InvalidOid if there is none. One that another role has put beside the handler does not count,
// since it would run with the rights of the job's owner.
Oid find_check(Oid handler) {
    HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(handler));
    if (!HeapTupleIsValid(entry)) {
        return InvalidOid;
    }
    const auto* own = reinterpret_cast<Form_pg_proc>(GETSTRUCT(entry));
    const char* name = psprintf("%s_check_payload", NameStr(own->proname));
    const Oid argument = JSONBOID;
    HeapTuple found = strlen(name) < NAMEDATALEN
                          ? SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(name),
                                            PointerGetDatum(buildoidvector(&argument, 1)),
                                            ObjectIdGetDatum(own->pronamespace))
                          : nullptr;
    Oid check = InvalidOid;
    if (HeapTupleIsValid(found)) {
        const auto* form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(found));
        if (form->proowner == own->proowner && form->prokind == PROKIND_FUNCTION &&
            form->prorettype == JSONBOID && !form->proretset) {
            check = form->oid;
        }
        ReleaseSysCache(found);
    }
    ReleaseSysCache(entry);
    return check;
}

}  // namespace

// Evaluated as an expression, which checks the privilege to execute it.
Datum checked_by_handler(const Handler& handler, Datum payload) {
    const Oid check = find_check(handler.function);
    if (!OidIsValid(check)) {
        return payload;
    }
    List* arguments = lappend(NIL, makeConst(JSONBOID, -1, InvalidOid, -1, payload, false, false));
    FuncExpr* call =
        makeFuncExpr(check, JSONBOID, arguments, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
    const auto* result =
        reinterpret_cast<const Const*>(evaluate_expr(&call->xpr, JSONBOID, -1, InvalidOid));
    return result->constisnull ? payload : result->constvalue;
}

}  // namespace recur::pg
