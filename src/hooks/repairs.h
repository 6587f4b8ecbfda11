// A schedule that cannot fire, because of a change that got past the DDL guard, is
// set aside until the scheduler next looks at everything. Removing the cause has it look at once.
#pragma once

#include "hooks/own_parts.h"
#include "ipc/on_commit.h"

namespace recur::hooks {

// It may be one of ours that was lost. Its catalog rows are not visible yet.
inline bool is_new_index_in_own_schema(Oid object) {
    Relation relation = RelationIdGetRelation(object);
    if (relation == nullptr) {
        return false;
    }
    const bool result = relation->rd_rel->relkind == RELKIND_INDEX &&
                        RelationGetNamespace(relation) == get_namespace_oid("recur", true);
    RelationClose(relation);
    return result;
}

inline void recheck_after_repair(ObjectAccessType access, Oid catalog, Oid object) {
    if (access == OAT_POST_CREATE && catalog == RelationRelationId &&
        is_new_index_in_own_schema(object)) {
        ipc::on_commit::wake_scheduler(ipc::kRecheck);
    }
    if (access != OAT_DROP && access != OAT_POST_ALTER) {
        return;
    }
    Oid relation = InvalidOid;
    if (catalog == RelationRelationId) {
        relation =
            get_rel_relkind(object) == RELKIND_INDEX ? IndexGetRelation(object, true) : object;
    } else if (catalog == ConstraintRelationId) {
        if (HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(object))) {
            relation = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(tuple))->conrelid;
            ReleaseSysCache(tuple);
        }
    }
    if (OidIsValid(relation) && own_table(relation) != nullptr) {
        ipc::on_commit::wake_scheduler(ipc::kRecheck);
    }
}

}  // namespace recur::hooks
