#include "worker/leftovers.h"

#include "pg/compat.h"
#include "pg/text.h"
#include "worker/custom_settings.h"
#include "worker/libraries.h"
#include "worker/process.h"

namespace recur::worker::leftovers {
namespace {

using ipc::departures::Cause;
using ipc::departures::Reason;

ProcessUtility_hook_type next_utility_hook = nullptr;
object_access_hook_type next_object_access_hook = nullptr;
fmgr_hook_type next_fmgr_hook = nullptr;

bool needs_full_reset = false;
bool serves_one_job = false;
bool has_run_a_job = false;
bool asked_for_session_lock = false;
Oid initial_user = InvalidOid;
Oid initial_session_user = InvalidOid;

// Whatever these run in turn comes past the hooks by itself.
bool leaves_nothing(const Node* statement) {
    return IsA(statement, CallStmt) || IsA(statement, DoStmt) || IsA(statement, TransactionStmt) ||
           IsA(statement, NotifyStmt) || IsA(statement, LockStmt);
}

void note_statement(Node* statement) {
    if (leaves_nothing(statement)) {
        return;
    }
    needs_full_reset = true;
    if (!IsA(statement, VariableSetStmt)) {
        custom_settings::note_unknown_names();
    } else if (const char* name = castNode(VariableSetStmt, statement)->name) {
        custom_settings::before_set(name);
    }
}

void see_utility(PlannedStmt* plan, const char* sql, bool read_only_tree,
                 ProcessUtilityContext context, ParamListInfo parameters,
                 QueryEnvironment* environment, DestReceiver* destination,
                 QueryCompletion* completion) {
    note_statement(plan->utilityStmt);
    next_utility_hook(plan, sql, read_only_tree, context, parameters, environment, destination,
                      completion);
}

bool takes_session_lock(Oid function) {
    switch (function) {
        case F_PG_ADVISORY_LOCK_INT8:
        case F_PG_ADVISORY_LOCK_INT4_INT4:
        case F_PG_ADVISORY_LOCK_SHARED_INT8:
        case F_PG_ADVISORY_LOCK_SHARED_INT4_INT4:
        case F_PG_TRY_ADVISORY_LOCK_INT8:
        case F_PG_TRY_ADVISORY_LOCK_INT4_INT4:
        case F_PG_TRY_ADVISORY_LOCK_SHARED_INT8:
        case F_PG_TRY_ADVISORY_LOCK_SHARED_INT4_INT4:
            return true;
        default:
            return false;
    }
}

void see_object(ObjectAccessType access, Oid catalog, Oid object, int column, void* detail) {
    if (access == OAT_FUNCTION_EXECUTE && (object == F_SET_CONFIG || object == F_SETSEED)) {
        needs_full_reset = true;
        custom_settings::note_unknown_names();
    }
    asked_for_session_lock |= access == OAT_FUNCTION_EXECUTE && takes_session_lock(object);
    if (next_object_access_hook != nullptr) {
        next_object_access_hook(access, catalog, object, column, detail);
    }
}

// A custom name has a dot. One in a value costs only a needless search.
bool may_have_custom_set_clause(Oid function) {
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(tuple)) {
        return true;
    }
    bool is_null = false;
    const Datum clauses = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proconfig, &is_null);
    const bool result = !is_null && pg::text_view(clauses).find('.') != std::string_view::npos;
    ReleaseSysCache(tuple);
    return result;
}

// PostgreSQL calls this around each function that is SECURITY DEFINER or has a SET clause.
void see_wrapped_call(FmgrHookEventType event, FmgrInfo* function, Datum* state) {
    if (event == FHET_START && may_have_custom_set_clause(function->fn_oid)) {
        custom_settings::note_unknown_names();
    }
    if (next_fmgr_hook != nullptr) {
        next_fmgr_hook(event, function, state);
    }
}

bool has_changed_user() {
    return GetOuterUserId() != initial_user || GetSessionUserId() != initial_session_user;
}

void reset_fully() {
    begin_own_transaction(Flush::later);
    PortalHashTableDeleteAll();
    SetPGVariable("session_authorization", NIL, false);
    SetPGVariable("role", NIL, false);
    ResetAllOptions();
    DropAllPreparedStatements();
    PushActiveSnapshot(GetTransactionSnapshot());
    ResetTempTableNamespace();
    PopActiveSnapshot();
    commit_transaction();
    DirectFunctionCall1(setseed, Float8GetDatum(pg_prng_double(&pg_global_prng_state)));
}

}  // namespace

void watch() {
    next_utility_hook =
        ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = see_utility;
    next_object_access_hook = std::exchange(object_access_hook, see_object);
    next_fmgr_hook = std::exchange(fmgr_hook, see_wrapped_call);
    libraries::watch();
    initial_user = GetOuterUserId();
    initial_session_user = GetSessionUserId();
}

void note_login_triggers() { serves_one_job = needs_full_reset; }

void note_job_start() {
    has_run_a_job = true;
    asked_for_session_lock = false;
}

bool has_asked_for_session_lock() { return asked_for_session_lock; }

std::optional<Cause> why_spent() {
    if (!has_run_a_job) {
        return std::nullopt;
    }
    if (serves_one_job) {
        return Cause{Reason::login_trigger};
    }
    if (const auto cause = libraries::possible_state()) {
        return cause;
    }
    // Once a temporary table has had buffers, no later job could set temp_buffers.
    if (NLocBuffer != 0) {
        return Cause{Reason::temporary_table};
    }
    if (pg::compat::has_replication_origin() || get_backup_status() != SESSION_BACKUP_NONE) {
        return Cause{Reason::replication};
    }
    return custom_settings::need_new_process() ? std::optional(Cause{Reason::custom_settings})
                                               : std::nullopt;
}

void clean_up() {
    if (needs_full_reset || has_changed_user()) {
        reset_fully();
    } else {
        // A function written in C can change a setting unseen.
        ResetAllOptions();
    }
    needs_full_reset = false;
    custom_settings::hide_unset();
    LockReleaseAll(USER_LOCKMETHOD, true);
    ResetSequenceCaches();
    pg::compat::drop_temporary_replication_slots();
}

}  // namespace recur::worker::leftovers
