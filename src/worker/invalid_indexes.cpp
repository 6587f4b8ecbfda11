#include "worker/invalid_indexes.h"

#include "pg/compat.h"
#include "pg/own_locks.h"

namespace recur::worker::invalid_indexes {
namespace {

ProcessUtility_hook_type next_utility_hook = nullptr;

// A partitioned index is invalid on purpose, until each partition has its own.
bool is_invalid(Oid index) {
    return get_rel_relkind(index) == RELKIND_INDEX && !get_index_isvalid(index);
}

char* qualified_name(Oid index) {
    return quote_qualified_identifier(get_namespace_name(get_rel_namespace(index)),
                                      get_rel_name(index));
}

void refuse_if_passed_over(const IndexStmt& create) {
    if (!create.if_not_exists) {
        return;
    }
    const Oid table = RangeVarGetRelid(create.relation, NoLock, true);
    const Oid index = get_relname_relid(create.idxname, get_rel_namespace(table));
    if (is_invalid(index)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("index \"%s\" already exists, but is invalid", create.idxname),
                errdetail("An earlier attempt to build it, which was not this job's, has failed."),
                errhint("Run DROP INDEX CONCURRENTLY %s.", qualified_name(index)));
    }
}

void see_utility(PlannedStmt* plan, const char* sql, bool read_only_tree,
                 ProcessUtilityContext context, ParamListInfo parameters,
                 QueryEnvironment* environment, DestReceiver* destination,
                 QueryCompletion* completion) {
    // A statement that rolls back may free its own plan.
    const bool creates_index = IsA(plan->utilityStmt, IndexStmt);
    next_utility_hook(plan, sql, read_only_tree, context, parameters, environment, destination,
                      completion);
    if (creates_index) {
        refuse_if_passed_over(*castNode(IndexStmt, plan->utilityStmt));
    }
}

}  // namespace

void watch() {
    next_utility_hook =
        ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = see_utility;
}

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

}  // namespace recur::worker::invalid_indexes
