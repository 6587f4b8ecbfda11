// The worker that runs a job in another database, which need not have any extension.
#include "pg/command.h"
#include "pg/compat.h"
#include "pg/role.h"
#include "pg/settings.h"
#include "pg_cron/errand.h"
#include "pg_cron/errand_slots.h"
#include "worker/login.h"
#include "worker/session.h"
#include "worker/statement_log.h"

namespace recur::pg_cron {
namespace {

namespace statement_log = worker::statement_log;

void log_in(const Errand& errand) {
    BackgroundWorkerInitializeConnectionByOid(errand.database, errand.owner,
                                              pg::compat::kBypassLoginCheck);
    StartTransactionCommand();
    // As a client gives them, so that they are also what RESET restores.
    SetConfigOption("application_name", errand.application_name.data(), PGC_USERSET, PGC_S_CLIENT);
    SetConfigOption("client_encoding", pg_encoding_to_char(errand.encoding), PGC_USERSET,
                    PGC_S_CLIENT);
    pg::require_login(errand.owner);
    if (!pg::settings.enabled) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("recur.enabled is off in database \"%s\"", get_database_name(MyDatabaseId)),
                errhint("Turn it on there, or make the job inactive."));
    }
    CommitTransactionCommand();
    worker::login::begin_as_client();
}

// The shape of exec_simple_query(): several statements share a transaction.
QueryCompletion run(const char* command) {
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    MemoryContextSwitchTo(MessageContext);
    const char* sql = pg_client_to_server(command, static_cast<int>(strlen(command)));
    debug_query_string = sql;
    pgstat_report_activity(STATE_RUNNING, sql);
    List* statements = pg::parse_command(sql);
    const statement_log::Entry entry = statement_log::before(sql, statements, nullptr);
    const int count = list_length(statements);
    QueryCompletion completion{};
    for (int i = 0; i < count; i++) {
        RawStmt* statement = list_nth_node(RawStmt, statements, i);
        if (count > 1) {
            BeginImplicitTransactionBlock();
        }
        const bool controls_transaction = IsA(statement->stmt, TransactionStmt);
        completion = worker::session::execute(statement, sql, nullptr);
        if (i == count - 1) {
            statement_log::after(entry);
            EndImplicitTransactionBlock();
            CommitTransactionCommand();
        } else if (controls_transaction) {
            CommitTransactionCommand();
            StartTransactionCommand();
        } else {
            CommandCounterIncrement();
        }
    }
    if (IsTransactionBlock()) {
        ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
                errmsg("the job's command left a transaction open"),
                errdetail("That transaction was rolled back."),
                errhint("End the command with COMMIT, or leave out the BEGIN."));
    }
    return completion;
}

}  // namespace

// PostgreSQL reports an error, which reaches the executor, and ends the process.
extern "C" PGDLLEXPORT void recur_cron_errand_main(Datum handle) {
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    dsm_segment* segment = dsm_attach(DatumGetUInt32(handle));
    if (segment == nullptr) {
        proc_exit(0);
    }
    auto* errand = static_cast<Errand*>(dsm_segment_address(segment));
    // Executors that start workers at the same moment have not seen each other's.
    if (!spares_scheduler(0)) {
        errand->gave_up_slot = true;
        proc_exit(0);
    }
    auto* queue = reinterpret_cast<shm_mq*>(errand->queue.data());
    shm_mq_set_sender(queue, MyProc);
    pq_redirect_to_shm_mq(segment, shm_mq_attach(queue, segment, nullptr));
    MessageContext =
        AllocSetContextCreate(TopMemoryContext, "MessageContext", ALLOCSET_DEFAULT_SIZES);

    log_in(*errand);
    const QueryCompletion completion = run(errand->command());
    strlcpy(errand->result.data(), pg::command_tag(completion), errand->result.size());
    proc_exit(0);
}

}  // namespace recur::pg_cron
