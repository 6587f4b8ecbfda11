// recur.table_parts(): what the tables should have, for recur.table_problems() to compare.
#include "hooks/own_parts.h"
#include "table/catalog.h"
#include "update/versions.h"

namespace recur::api {
namespace {

void add_part(FunctionCallInfo call, const table::Layout& layout, const char* kind,
              const char* name, const char* definition, bool intact,
              const char* requirement = nullptr) {
    const auto* result = reinterpret_cast<ReturnSetInfo*>(call->resultinfo);
    std::array<Datum, 6> values{CStringGetTextDatum(layout.name),
                                CStringGetTextDatum(kind),
                                CStringGetTextDatum(name),
                                CStringGetTextDatum(definition),
                                BoolGetDatum(intact),
                                requirement != nullptr ? CStringGetTextDatum(requirement) : 0};
    std::array<bool, 6> nulls{};
    nulls.back() = requirement == nullptr;
    tuplestore_putvalues(result->setResult, result->setDesc, values.data(), nulls.data());
}

bool has_trigger(Relation heap, const hooks::OwnTrigger& wanted) {
    const TriggerDesc* all = heap->trigdesc;
    return all != nullptr && std::any_of(all->triggers, all->triggers + all->numtriggers,
                                         [&](const Trigger& trigger) {
                                             return strcmp(trigger.tgname, wanted.name) == 0 &&
                                                    trigger.tgenabled == wanted.mode;
                                         });
}

void add_parts_of(FunctionCallInfo call, const table::Layout& layout, Relation heap) {
    const Oid relation = RelationGetRelid(heap);
    const Oid schema = RelationGetNamespace(heap);
    const Oid role_type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("role"),
                                          ObjectIdGetDatum(schema));
    for (const table::AnyColumn& column : layout.columns) {
        const Oid type = column.type == table::kRoleType ? role_type : column.type;
        add_part(call, layout, "column", column.name,
                 format_type_extended(type, -1, FORMAT_TYPE_ALLOW_INVALID),
                 get_atttype(relation, get_attnum(relation, column.name)) == type,
                 column.requirement);
    }
    for (const table::Index* index : layout.indexes) {
        const Oid found = get_relname_relid(index->name, schema);
        add_part(call, layout, "index", index->name, index->definition,
                 IndexGetRelation(found, true) == relation && hooks::is_own_index(found));
    }
    for (const char* check : layout.checks) {
        add_part(call, layout, "constraint", check, "",
                 OidIsValid(get_relation_constraint_oid(relation, check, true)));
    }
    for (const hooks::OwnTrigger& trigger : hooks::kOwnTriggers) {
        if (trigger.is_on(layout)) {
            add_part(call, layout, "trigger", trigger.name, psprintf("%c", trigger.mode),
                     has_trigger(heap, trigger));
        }
    }
}

}  // namespace

RECUR_SQL_FUNCTION(recur_table_parts) {
    InitMaterializedSRF(fcinfo, 0);
    // An earlier release's health() would offer to mend what only lacks the update.
    if (update::is_outdated()) {
        PG_RETURN_VOID();
    }
    const auto relations = table::catalog::table_oids_if_installed();
    for (int i = 0; i < table::kTableCount; i++) {
        const table::Layout& layout = table::kLayouts[i];
        Relation heap = hooks::own_table(relations[i]) != nullptr
                            ? try_table_open(relations[i], AccessShareLock)
                            : nullptr;
        add_part(fcinfo, layout, "table", layout.name, "", heap != nullptr);
        if (heap != nullptr) {
            add_parts_of(fcinfo, layout, heap);
            table_close(heap, AccessShareLock);
        }
    }
    PG_RETURN_VOID();
}

}  // namespace recur::api
