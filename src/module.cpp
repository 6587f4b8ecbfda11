// Loading the library: settings, hooks and the launcher.
#include "hooks/databases.h"
#include "hooks/ddl_guard.h"
#include "hooks/jit.h"
#include "hooks/locks.h"
#include "hooks/owned_rows.h"
#include "hooks/repairs.h"
#include "hooks/updates.h"
#include "ipc/counters.h"
#include "ipc/dead_entries.h"
#include "ipc/departures.h"
#include "ipc/direct_writes.h"
#include "ipc/on_commit.h"
#include "ipc/pool.h"
#include "ipc/progress.h"
#include "ipc/queues.h"
#include "ipc/running_counts.h"
#include "launcher/launcher.h"
#include "new_rows/reading.h"
#include "pg/settings.h"
#include "pg_cron/install.h"
#include "update/obstacles.h"
#include "update/waiting.h"

namespace recur {
namespace {

ProcessUtility_hook_type next_utility_hook = nullptr;
ExecutorStart_hook_type next_executor_start_hook = nullptr;
object_access_hook_type next_object_access_hook = nullptr;

void process_utility(PlannedStmt* plan, const char* sql, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment* environment, DestReceiver* destination,
                     QueryCompletion* completion) {
    // Looked at first, because a statement that ends its transaction may free its own tree.
    Node* statement = plan->utilityStmt;
    const NodeTag tag = nodeTag(statement);
    const bool commits_prepared =
        tag == T_TransactionStmt &&
        castNode(TransactionStmt, statement)->kind == TRANS_STMT_COMMIT_PREPARED;

    if (hooks::keep_triggers_despite(statement)) {
        return;
    }
    hooks::guard_statement(statement);
    if (tag == T_LockStmt) {
        hooks::refuse_table_locks(castNode(LockStmt, statement));
    }
    hooks::refuse_extension_lock(statement);
    hooks::stand_aside_for(statement);
    hooks::run_beside_update(statement, [&] {
        next_utility_hook(plan, sql, read_only_tree, context, parameters, environment, destination,
                          completion);
    });
    if (tag == T_DropOwnedStmt) {
        hooks::after_drop_owned(castNode(DropOwnedStmt, statement));
    } else if (tag == T_ReassignOwnedStmt) {
        hooks::after_reassign_owned(castNode(ReassignOwnedStmt, statement));
    } else if (tag == T_LockStmt) {
        hooks::refuse_held_table_locks();
    } else if (commits_prepared) {
        hooks::after_commit_prepared();
    }
}

void start_executor(QueryDesc* query, int flags) {
    hooks::refuse_row_locks(query->plannedstmt);
    hooks::before_query_of_update(*query->plannedstmt);
    next_executor_start_hook(query, flags);
}

void access_object(ObjectAccessType access, Oid catalog, Oid object, int column, void* detail) {
    if (next_object_access_hook != nullptr) {
        next_object_access_hook(access, catalog, object, column, detail);
    }
    // The other callers only sort out a search_path, for statements that may want nothing of ours.
    if (access == OAT_NAMESPACE_SEARCH &&
        static_cast<ObjectAccessNamespaceSearch*>(detail)->ereport_on_violation) {
        update::wait_at_name_lookup(object);
    }
    hooks::guard_object(access, catalog, object, column, detail);
    hooks::recheck_after_repair(access, catalog, object);
    hooks::on_object_access(access, catalog, object, detail);
}

void install_hooks() {
    next_utility_hook =
        ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = process_utility;
    next_executor_start_hook =
        ExecutorStart_hook != nullptr ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = start_executor;
    next_object_access_hook = object_access_hook;
    object_access_hook = access_object;
    new_rows::install_planner_hook();
    hooks::keep_jit_from_views();
}

}  // namespace
}  // namespace recur

extern "C" {

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init();

void _PG_init() {
    recur::pg::define_settings();
    recur::ipc::on_commit::register_callbacks();
    recur::install_hooks();
    recur::pg_cron::install();
    // pg_upgrade starts both servers, and neither may run a job.
    if (process_shared_preload_libraries_in_progress && !IsBinaryUpgrade) {
        recur::ipc::request_pool();
        recur::ipc::counters::request_memory();
        recur::ipc::dead_entries::request_memory();
        recur::ipc::departures::request_memory();
        recur::ipc::direct_writes::request_memory();
        recur::ipc::running_counts::request_memory();
        recur::ipc::queues::request_memory();
        recur::ipc::progress::request_memory();
        recur::update::request_memory();
        recur::launcher::register_launcher();
    }
}

}  // extern "C"
