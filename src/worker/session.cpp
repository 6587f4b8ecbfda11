#include "worker/session.h"

#include "ipc/progress.h"
#include "pg/command.h"
#include "pg/compat.h"
#include "pg/error_callback.h"
#include "pg/excerpt.h"
#include "pg/search_path.h"
#include "worker/commits.h"
#include "worker/invalid_indexes.h"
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

const char* command_tag(const QueryCompletion& completion) {
    return MemoryContextStrdup(MessageContext, pg::command_tag(completion));
}

// For the context of errors and log lines.
struct Place {
    const char* sql;
    ParamListInfo parameters;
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

RawStmt* statement_at(const Place& place) {
    return list_nth_node(RawStmt, place.statements, place.position);
}

// A batch that fails is run again in parts, so its procedure must not be able to commit.
StatementKind kind_at(const Place& place) {
    const bool is_batch =
        place.parameters != nullptr && place.parameters->params[0].ptype != JSONBOID;
    return is_batch ? StatementKind::ordinary
                    : pg::kind_of(statement_at(place)->stmt, list_length(place.statements) == 1);
}

// Inside BEGIN, what follows is left to fail as it would for a client.
void start_anew_unless_in_block() {
    if (!IsTransactionBlock()) {
        start_anew();
    }
}

void drop_invalid_indexes(List* names) {
    ListCell* cell = nullptr;
    foreach (cell, names) {
        MemoryContext caller = MemoryContextSwitchTo(MessageContext);
        const char* sql = invalid_indexes::command_to_drop(static_cast<char*>(lfirst(cell)));
        List* drop = sql != nullptr ? pg::parse_command(sql) : NIL;
        MemoryContextSwitchTo(caller);
        if (drop != NIL) {
            start_anew();
            execute(linitial_node(RawStmt, drop), sql, nullptr);
            start_anew();
        }
    }
}

// Returns the command tag if it is the last statement. What that does stays uncommitted where
// PostgreSQL allows it, so that it commits with the job's mark.
const char* run_statement(const Place& place, StatementKind kind, List* invalid_indexes) {
    RawStmt* statement = statement_at(place);
    const bool is_last = place.position == list_length(place.statements) - 1;
    if (kind == StatementKind::solitary) {
        start_anew_unless_in_block();
    }
    commits::begin_statement(statement->stmt, place.position, kind);
    if (kind == StatementKind::solitary && !IsTransactionBlock()) {
        drop_invalid_indexes(invalid_indexes);
        pg::finalize_if_detach_is_pending(statement->stmt);
    }

    QueryCompletion completion{CMDTAG_COMMIT, 0};
    switch (kind) {
        case StatementKind::commit:
            if (!is_last) {
                start_anew();
            }
            break;
        case StatementKind::transaction:
            BeginImplicitTransactionBlock();
            completion = execute(statement, place.sql, place.parameters);
            commit_transaction();
            begin_transaction();
            break;
        case StatementKind::ordinary:
            BeginImplicitTransactionBlock();
            completion = execute(statement, place.sql, place.parameters);
            EndImplicitTransactionBlock();
            break;
        case StatementKind::lone:
        case StatementKind::procedure:
        case StatementKind::solitary:
            completion = execute(statement, place.sql, place.parameters);
            break;
    }
    CommandCounterIncrement();
    const char* result = is_last ? command_tag(completion) : nullptr;
    commits::end_statement(statement->stmt, result);

    // What asks for an immediate commit has done something that a rollback could not undo.
    const bool may_wait = (MyXactFlags & XACT_FLAGS_NEEDIMMEDIATECOMMIT) == 0;
    if ((kind == StatementKind::lone && !may_wait) ||
        (kind == StatementKind::solitary && !(is_last && may_wait)) ||
        (kind == StatementKind::procedure && !is_last && commits::is_procedure_settled())) {
        start_anew_unless_in_block();
    }
    return result;
}

// For a statement that an earlier attempt has committed. The transactions are those of that
// attempt, so that a SET LOCAL ends where it did, and a SET that was rolled back is rolled back
// again.
void pass_over(const Place& place, StatementKind kind) {
    const Node* statement = statement_at(place)->stmt;
    if (pg::sets_up_session(statement) && !pg::imports_snapshot(statement)) {
        run_statement(place, kind, NIL);
    } else if (kind == StatementKind::solitary || kind == StatementKind::procedure) {
        start_anew_unless_in_block();
    }
}

const char* run_command(Place& place) {
    MemoryContext caller = MemoryContextSwitchTo(MessageContext);
    place.statements = pg::parse_command(place.sql);
    MemoryContextSwitchTo(caller);
    const statement_log::Entry entry =
        statement_log::before(place.sql, place.statements, place.parameters);
    const commits::Start start = commits::begin_command(place.statements);
    if (current.search_path != nullptr) {
        pg::search_path::require_schemas(current.search_path);
    }

    const char* result = start.result;
    StatementKind kind{};
    for (place.position = 0; place.position < list_length(place.statements); place.position++) {
        watchdog::raise_if_stopped();
        kind = kind_at(place);
        if (place.position < start.statements) {
            pass_over(place, kind);
        } else {
            result = run_statement(place, kind, start.new_indexes);
        }
    }
    place.position--;
    // A trailing COMMIT waits for the mark.
    if (kind != StatementKind::commit && IsTransactionBlock()) {
        ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
                errmsg("the job's command left a transaction open"),
                errdetail("That transaction was rolled back."),
                errhint("End the command with COMMIT, or leave out the BEGIN."));
    }
    place.position = -1;
    // Deferred triggers are the job's code too. Under a savepoint only the commit may fire them.
    if (!IsSubTransaction()) {
        AfterTriggerFireDeferred();
    }
    commits::end_command();
    statement_log::after(entry);
    return result;
}

}  // namespace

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

void open() {
    login::complete();
    commits::watch();
    ipc::progress::take_entry(ipc::own_slot::lane().owner);
}

void begin_job(const Job& job) {
    current = job;
    leftovers::note_job_start();
    login::name_after_job(job.id);
    plans::drop_outdated();
    ipc::progress::begin_job(job.id, job.attempt);
    commits::begin(job.id, job.attempt, job.position);
    job_log::start(job.id, job.attempt);
    if (job.search_path != nullptr) {
        pg::search_path::enter(job.search_path, namespace_search_path);
    }
}

void end_job() {
    job_log::discard();
    pg::search_path::leave();
    commits::end();
    ipc::progress::end_job();
    current = {};
}

void go_idle() { login::name_after_job(0); }

void begin_transaction() {
    SetCurrentStatementStartTimestamp();
    MemoryContextSwitchTo(TopMemoryContext);
    StartTransactionCommand();
}

const char* run(const char* sql, std::optional<Datum> payload, Oid payload_type) {
    debug_query_string = sql;
    pgstat_report_activity(STATE_RUNNING, sql);
    MemoryContext caller = MemoryContextSwitchTo(MessageContext);
    ParamListInfo parameters = payload ? pg::only_parameter(*payload, payload_type) : nullptr;
    MemoryContextSwitchTo(caller);
    Place place{sql, parameters, NIL, -1};
    const char* result =
        pg::with_error_callback(describe_place, &place, [&] { return run_command(place); });
    watchdog::pause();
    debug_query_string = nullptr;
    return result;
}

void commit() {
    watchdog::resume();
    end_transaction();
}

void reset() {
    commits::stop();
    job_log::stop();
    leftovers::clean_up();
}

bool is_spent() { return leftovers::why_spent() || login::is_outdated(); }

void leave_if_spent() {
    if (const auto cause = leftovers::why_spent()) {
        ipc::departures::count(ipc::own_slot::lane().owner, *cause);
    }
    if (is_spent()) {
        leave(ipc::Outcome::finished);
    }
}

}  // namespace recur::worker::session
