#include "worker/session.h"

#include "pg/command.h"
#include "worker/process.h"
#include "worker/watchdog.h"

namespace recur::worker::session {
namespace {

using pg::StatementKind;

ParamListInfo payload_parameter(Datum payload) {
    ParamListInfo parameters = makeParamList(1);
    parameters->params[0] = {payload, false, PARAM_FLAG_CONST, JSONBOID};
    return parameters;
}

List* plan(RawStmt* statement, const char* sql, ParamListInfo parameters) {
    const bool needs_snapshot = analyze_requires_snapshot(statement);
    if (needs_snapshot) {
        PushActiveSnapshot(GetTransactionSnapshot());
    }
    const Oid payload_type = JSONBOID;
    List* queries = pg_analyze_and_rewrite_fixedparams(statement, sql, &payload_type,
                                                       parameters != nullptr ? 1 : 0, nullptr);
    List* plans = pg_plan_queries(queries, sql, CURSOR_OPT_PARALLEL_OK, parameters);
    if (needs_snapshot) {
        PopActiveSnapshot();
    }
    return plans;
}

// The shape of exec_simple_query().
QueryCompletion execute(RawStmt* statement, const char* sql, ParamListInfo parameters) {
    pgstat_report_query_id(0, true);
    if (StatementTimeout > 0) {
        enable_timeout_after(STATEMENT_TIMEOUT, StatementTimeout);
    }
    MemoryContext memory =
        AllocSetContextCreate(MessageContext, "pg_recur statement", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(memory);
    const CommandTag tag = CreateCommandTag(statement->stmt);
    List* plans = plan(statement, sql, parameters);

    Portal portal = CreatePortal("", true, true);
    portal->visible = false;
    PortalDefineQuery(portal, nullptr, sql, tag, plans, nullptr);
    PortalStart(portal, parameters, 0, InvalidSnapshot);
    MemoryContextSwitchTo(CurTransactionContext);
    QueryCompletion completion;
#if PG_VERSION_NUM >= 180000
    PortalRun(portal, FETCH_ALL, true, None_Receiver, None_Receiver, &completion);
#else
    PortalRun(portal, FETCH_ALL, true, true, None_Receiver, None_Receiver, &completion);
#endif
    PortalDrop(portal, false);
    MemoryContextSwitchTo(CurTransactionContext);
    MemoryContextDelete(memory);
    disable_timeout(STATEMENT_TIMEOUT, false);
    return completion;
}

void start_anew() {
    commit();
    begin_transaction();
}

QueryCompletion run_statement(RawStmt* statement, bool is_last, const char* sql,
                              ParamListInfo parameters) {
    QueryCompletion completion{CMDTAG_COMMIT, 0};
    const StatementKind kind = pg::kind_of(statement->stmt);
    switch (kind) {
        case StatementKind::commit:
            // A trailing COMMIT waits for the mark.
            if (!is_last) {
                start_anew();
            }
            break;
        case StatementKind::solitary:
            // Inside BEGIN it is left to fail as it would for a client.
            if (!IsTransactionBlock()) {
                start_anew();
            }
            completion = execute(statement, sql, parameters);
            commit_transaction();
            begin_transaction();
            break;
        case StatementKind::transaction:
            BeginImplicitTransactionBlock();
            completion = execute(statement, sql, parameters);
            commit_transaction();
            begin_transaction();
            break;
        case StatementKind::procedure:
            completion = execute(statement, sql, parameters);
            CommandCounterIncrement();
            break;
        case StatementKind::ordinary:
            BeginImplicitTransactionBlock();
            completion = execute(statement, sql, parameters);
            EndImplicitTransactionBlock();
            CommandCounterIncrement();
            break;
    }
    if (is_last && kind != StatementKind::commit && IsTransactionBlock()) {
        ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
                errmsg("the job's command left a transaction open"),
                errdetail("That transaction was rolled back."),
                errhint("End the command with COMMIT, or leave out the BEGIN."));
    }
    return completion;
}

const char* command_tag(const QueryCompletion& completion) {
    const CommandTag tag = completion.commandTag;
    if (!command_tag_display_rowcount(tag)) {
        return GetCommandTagName(tag);
    }
    return MemoryContextStrdup(MessageContext,
                               psprintf("%s %s" UINT64_FORMAT, GetCommandTagName(tag),
                                        tag == CMDTAG_INSERT ? "0 " : "", completion.nprocessed));
}

}  // namespace

void begin_transaction() {
    SetCurrentStatementStartTimestamp();
    MemoryContextSwitchTo(TopMemoryContext);
    StartTransactionCommand();
}

const char* run(const char* sql, std::optional<Datum> payload) {
    debug_query_string = sql;
    pgstat_report_activity(STATE_RUNNING, sql);
    MemoryContext caller = MemoryContextSwitchTo(MessageContext);
    List* statements = pg::parse_command(sql);
    ParamListInfo parameters = payload ? payload_parameter(*payload) : nullptr;
    MemoryContextSwitchTo(caller);

    QueryCompletion completion{};
    ListCell* cell = nullptr;
    foreach (cell, statements) {
        watchdog::raise_if_stopped();
        completion = run_statement(lfirst_node(RawStmt, cell), lnext(statements, cell) == nullptr,
                                   sql, parameters);
    }
    // Deferred triggers are the job's code too. Under a savepoint only the commit may fire them.
    if (!IsSubTransaction()) {
        AfterTriggerFireDeferred();
    }
    watchdog::raise_if_stopped();
    debug_query_string = nullptr;
    return command_tag(completion);
}

void commit() {
    if (IsTransactionBlock()) {
        EndTransactionBlock(false);
    }
    commit_transaction();
}

void reset() {
    begin_own_transaction(Flush::later);
    PortalHashTableDeleteAll();
    SetPGVariable("session_authorization", NIL, false);
    SetPGVariable("role", NIL, false);
    ResetAllOptions();
    DropAllPreparedStatements();
    LockReleaseAll(USER_LOCKMETHOD, true);
    PushActiveSnapshot(GetTransactionSnapshot());
    ResetTempTableNamespace();
    PopActiveSnapshot();
    ResetSequenceCaches();
    commit_transaction();
#if PG_VERSION_NUM >= 170000
    ReplicationSlotCleanup(false);
#else
    ReplicationSlotCleanup();
#endif
}

}  // namespace recur::worker::session
