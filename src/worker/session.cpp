#include "worker/session.h"

#include "ipc/progress.h"
#include "pg/command.h"
#include "pg/compat.h"
#include "pg/error_callback.h"
#include "pg/excerpt.h"
#include "worker/job_log.h"
#include "worker/leftovers.h"
#include "worker/login.h"
#include "worker/plans.h"
#include "worker/process.h"
#include "worker/statement_log.h"
#include "worker/watchdog.h"

namespace recur::worker::session {
namespace {

using pg::StatementKind;

Job current{};

ParamListInfo payload_parameter(Datum payload, Oid type) {
    MemoryContext caller = MemoryContextSwitchTo(MessageContext);
    ParamListInfo parameters = makeParamList(1);
    parameters->params[0] = {payload, false, PARAM_FLAG_CONST, type};
    MemoryContextSwitchTo(caller);
    return parameters;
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

    Portal portal = CreatePortal("", true, true);
    portal->visible = false;
    const plans::Plan plan = plans::make(statement, sql, parameters);
    PortalDefineQuery(portal, nullptr, sql, tag, plan.statements, plan.kept);
    PortalStart(portal, parameters, 0, InvalidSnapshot);
    MemoryContextSwitchTo(CurTransactionContext);
    QueryCompletion completion;
    pg::compat::run_portal(portal, None_Receiver, &completion);
    PortalDrop(portal, false);
    MemoryContextSwitchTo(CurTransactionContext);
    MemoryContextDelete(memory);
    disable_timeout(STATEMENT_TIMEOUT, false);
    return completion;
}

void end_transaction() {
    if (IsTransactionBlock()) {
        EndTransactionBlock(false);
    }
    commit_transaction();
}

void start_anew() {
    end_transaction();
    begin_transaction();
}

// A batch that fails is run again in parts, so its procedure must not be able to commit.
StatementKind kind_of(RawStmt* statement, ParamListInfo parameters) {
    const bool is_batch = parameters != nullptr && parameters->params[0].ptype != JSONBOID;
    return is_batch ? StatementKind::ordinary : pg::kind_of(statement->stmt);
}

QueryCompletion run_statement(RawStmt* statement, bool is_last, const char* sql,
                              ParamListInfo parameters) {
    QueryCompletion completion{CMDTAG_COMMIT, 0};
    const StatementKind kind = kind_of(statement, parameters);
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

// For the context of errors and log lines.
struct Place {
    const char* sql;
    List* statements;
    int position;  // in `statements`; -1 outside them
};

std::string_view text_of(const RawStmt* statement, const char* sql) {
    const char* start = sql + statement->stmt_location;
    std::string_view text(start, statement->stmt_len > 0 ? statement->stmt_len : strlen(start));
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    return text;
}

void describe_place(void* argument) {
    const Place& place = *static_cast<Place*>(argument);
    if (place.position >= 0 && list_length(place.statements) > 1) {
        errcontext("statement %d of %d: %s", place.position + 1, list_length(place.statements),
                   pg::excerpt(text_of(list_nth_node(RawStmt, place.statements, place.position),
                                       place.sql)));
    }
    if (current.step != nullptr) {
        errcontext("step \"%s\", pg_recur job " INT64_FORMAT, current.step, current.id);
    }
}

QueryCompletion run_command(Place& place, ParamListInfo parameters) {
    MemoryContext caller = MemoryContextSwitchTo(MessageContext);
    place.statements = pg::parse_command(place.sql);
    MemoryContextSwitchTo(caller);
    const statement_log::Entry entry =
        statement_log::before(place.sql, place.statements, parameters);

    QueryCompletion completion{};
    const int count = list_length(place.statements);
    for (place.position = 0; place.position < count; place.position++) {
        watchdog::raise_if_stopped();
        completion = run_statement(list_nth_node(RawStmt, place.statements, place.position),
                                   place.position == count - 1, place.sql, parameters);
    }
    place.position = -1;
    // Deferred triggers are the job's code too. Under a savepoint only the commit may fire them.
    if (!IsSubTransaction()) {
        AfterTriggerFireDeferred();
    }
    statement_log::after(entry);
    return completion;
}

}  // namespace

void open() {
    login::complete();
    ipc::progress::take_entry(ipc::own_slot::lane().owner);
}

void begin_job(const Job& job) {
    current = job;
    leftovers::note_job_start();
    login::name_after_job(job.id);
    plans::drop_outdated();
    ipc::progress::begin_job(job.id, job.attempt);
    job_log::start(job.id, job.attempt);
}

void end_job() {
    job_log::discard();
    ipc::progress::end_job();
    login::name_after_job(0);
    current = {};
}

void begin_transaction() {
    SetCurrentStatementStartTimestamp();
    MemoryContextSwitchTo(TopMemoryContext);
    StartTransactionCommand();
}

const char* run(const char* sql, std::optional<Datum> payload, Oid payload_type) {
    debug_query_string = sql;
    pgstat_report_activity(STATE_RUNNING, sql);
    ParamListInfo parameters = payload ? payload_parameter(*payload, payload_type) : nullptr;
    Place place{sql, NIL, -1};
    const QueryCompletion completion = pg::with_error_callback(
        describe_place, &place, [&] { return run_command(place, parameters); });
    watchdog::pause();
    debug_query_string = nullptr;
    return command_tag(completion);
}

void commit() {
    watchdog::resume();
    end_transaction();
}

void reset() {
    job_log::stop();
    leftovers::clean_up();
}

bool is_spent() { return leftovers::spent() || login::is_outdated(); }

void leave_if_spent() {
    if (is_spent()) {
        leave(ipc::Outcome::finished);
    }
}

}  // namespace recur::worker::session
