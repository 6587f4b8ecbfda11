#include "pg/session_objects.h"

namespace recur::pg {
namespace {

// The first column of the function behind a system view, which is the only way to these lists.
List* names_from(Oid function) {
    FmgrInfo description{};
    fmgr_info(function, &description);
    ReturnSetInfo* result = makeNode(ReturnSetInfo);
    result->econtext = CreateStandaloneExprContext();
    result->allowedModes = SFRM_Materialize;
    auto* call = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(0)));
    InitFunctionCallInfoData(*call, &description, 0, InvalidOid, nullptr,
                             reinterpret_cast<Node*>(result));
    FunctionCallInvoke(call);

    List* names = NIL;
    TupleTableSlot* slot = MakeSingleTupleTableSlot(result->setDesc, &TTSOpsMinimalTuple);
    while (tuplestore_gettupleslot(result->setResult, true, false, slot)) {
        bool is_null = false;
        names = lappend(names, TextDatumGetCString(slot_getattr(slot, 1, &is_null)));
    }
    ExecDropSingleTupleTableSlot(slot);
    tuplestore_end(result->setResult);
    FreeExprContext(result->econtext, true);
    return names;
}

}  // namespace

List* temporary_objects() {
    Oid schema = InvalidOid;
    Oid toast_schema = InvalidOid;
    GetTempNamespaceState(&schema, &toast_schema);
    if (!OidIsValid(schema)) {
        return NIL;
    }
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(&keys.front(), Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(NamespaceRelationId));
    ScanKeyInit(&keys.back(), Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(schema));
    Relation dependencies = table_open(DependRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(dependencies, DependReferenceIndexId, true, nullptr,
                                          keys.size(), keys.data());
    List* objects = NIL;
    while (HeapTuple tuple = systable_getnext(scan)) {
        const auto* dependency = reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple));
        auto* object = static_cast<ObjectAddress*>(palloc(sizeof(ObjectAddress)));
        *object = {dependency->classid, dependency->objid, 0};
        objects = lappend(objects, object);
    }
    systable_endscan(scan);
    table_close(dependencies, AccessShareLock);
    return objects;
}

List* prepared_statement_names() { return names_from(F_PG_PREPARED_STATEMENT); }

List* cursor_names() { return names_from(F_PG_CURSOR); }

}  // namespace recur::pg
