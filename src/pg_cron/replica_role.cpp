#include "pg_cron/replica_role.h"

#include "pg/postgres.h"

namespace recur::pg_cron {
namespace {

ProcessUtility_hook_type next_utility_hook = nullptr;
ExecutorStart_hook_type next_executor_start_hook = nullptr;

bool is_replica() { return SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA; }

bool is_own_view(Oid relation) {
    const Oid extension = get_rel_relkind(relation) == RELKIND_VIEW
                              ? getExtensionOfObject(RelationRelationId, relation)
                              : InvalidOid;
    return OidIsValid(extension) && extension == get_extension_oid("pg_recur_cron", true);
}

bool copies_to_own_view(Node* statement) {
    const auto* copy = IsA(statement, CopyStmt) ? castNode(CopyStmt, statement) : nullptr;
    return copy != nullptr && copy->is_from &&
           is_own_view(RangeVarGetRelid(copy->relation, NoLock, true));
}

void process_utility(PlannedStmt* plan, const char* sql, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment* environment, DestReceiver* destination,
                     QueryCompletion* completion) {
    const int level = is_replica() && copies_to_own_view(plan->utilityStmt) ? NewGUCNestLevel() : 0;
    if (level != 0) {
        set_config_option("session_replication_role", "origin", PGC_SUSET, PGC_S_SESSION,
                          GUC_ACTION_SAVE, true, 0, false);
    }
    next_utility_hook(plan, sql, read_only_tree, context, parameters, environment, destination,
                      completion);
    if (level != 0) {
        AtEOXact_GUC(true, level);
    }
}

// A query has its own copy of each target's triggers.
void start_executor(QueryDesc* query, int flags) {
    next_executor_start_hook(query, flags);
    ListCell* cell = nullptr;
    foreach (cell, is_replica() ? query->estate->es_opened_result_relations : NIL) {
        const auto* target = static_cast<const ResultRelInfo*>(lfirst(cell));
        if (target->ri_TrigDesc != nullptr &&
            is_own_view(RelationGetRelid(target->ri_RelationDesc))) {
            std::for_each_n(target->ri_TrigDesc->triggers, target->ri_TrigDesc->numtriggers,
                            [](Trigger& each) { each.tgenabled = TRIGGER_FIRES_ALWAYS; });
        }
    }
}

}  // namespace

void keep_view_triggers_firing() {
    next_utility_hook =
        ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = process_utility;
    next_executor_start_hook =
        ExecutorStart_hook != nullptr ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = start_executor;
}

}  // namespace recur::pg_cron
