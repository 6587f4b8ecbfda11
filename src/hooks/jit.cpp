#include "hooks/jit.h"

#include "pg/postgres.h"

namespace recur::hooks {
namespace {

planner_hook_type next_planner = nullptr;

bool reads_own_view(const PlannedStmt* plan) {
    const Oid schema = get_namespace_oid("recur", true);
    ListCell* cell = nullptr;
    foreach (cell, plan->relationOids) {
        if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_VIEW &&
            get_rel_namespace(lfirst_oid(cell)) == schema) {
            return true;
        }
    }
    return false;
}

PlannedStmt* plan_query(Query* query, const char* sql, int options, ParamListInfo parameters) {
    PlannedStmt* plan = next_planner(query, sql, options, parameters);
    if (plan->jitFlags != PGJIT_NONE && reads_own_view(plan)) {
        plan->jitFlags = PGJIT_NONE;
    }
    return plan;
}

}  // namespace

void keep_jit_from_views() {
    next_planner = planner_hook != nullptr ? planner_hook : standard_planner;
    planner_hook = plan_query;
}

}  // namespace recur::hooks
