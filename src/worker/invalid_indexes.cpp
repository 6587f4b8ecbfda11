#include "worker/invalid_indexes.h"

#include "pg/compat.h"
#include "pg/own_locks.h"

namespace recur::worker::invalid_indexes {
namespace {

// A partitioned index is invalid on purpose, until each partition has its own.
bool is_invalid(Oid index) {
    return get_rel_relkind(index) == RELKIND_INDEX && !get_index_isvalid(index);
}

char* qualified_name(Oid index) {
    return quote_qualified_identifier(get_namespace_name(get_rel_namespace(index)),
                                      get_rel_name(index));
}

}  // namespace

bool may_be_left_by(const Node* statement) {
    return IsA(statement, IndexStmt) || IsA(statement, ReindexStmt);
}

List* being_built() {
    List* names = NIL;
    MemoryContext caller = MemoryContextSwitchTo(MessageContext);
    pg::for_each_relation_locked_in(
        LOCKBIT_ON(AccessExclusiveLock), [&](Oid index, const FormData_pg_class& form) {
            // Few roles can name the index of a TOAST table, and so drop it.
            if (is_invalid(index) && pg::compat::check_schema(form.relnamespace, GetUserId(),
                                                              ACL_USAGE) == ACLCHECK_OK) {
                names = lappend(names, qualified_name(index));
            }
        });
    MemoryContextSwitchTo(caller);
    return names;
}

const char* command_to_drop(const char* name) {
    const Oid index = RangeVarGetRelid(
        makeRangeVarFromNameList(pg::compat::qualified_name_parts(name)), NoLock, true);
    return is_invalid(index) ? psprintf("DROP INDEX CONCURRENTLY %s", qualified_name(index))
                             : nullptr;
}

void refuse_if_passed_over(const Node* statement) {
    const auto* create = reinterpret_cast<const IndexStmt*>(statement);
    if (!IsA(statement, IndexStmt) || !create->if_not_exists) {
        return;
    }
    const Oid table = RangeVarGetRelid(create->relation, NoLock, true);
    const Oid index = get_relname_relid(create->idxname, get_rel_namespace(table));
    if (is_invalid(index)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("index \"%s\" already exists, but is invalid", create->idxname),
                errdetail("An earlier attempt to build it, which was not this job's, has failed."),
                errhint("Run DROP INDEX CONCURRENTLY %s.", qualified_name(index)));
    }
}

}  // namespace recur::worker::invalid_indexes
