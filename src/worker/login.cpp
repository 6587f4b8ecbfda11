#include "worker/login.h"

#include "pg/compat.h"
#include "worker/invalid_indexes.h"
#include "worker/leftovers.h"
#include "worker/process.h"

namespace recur::worker::login {
namespace {

const char* session_libraries = nullptr;
const char* local_libraries = nullptr;
const char* idle_name = nullptr;

const char* keep(const char* text) { return MemoryContextStrdup(TopMemoryContext, text); }

// Code that is written for clients, such as sslinfo, reads MyProcPort without checking it, and
// log_line_prefix takes its names from there. All zeros is a connection with no address and no
// encryption.
void describe_connection() {
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    auto* port = static_cast<Port*>(palloc0(sizeof(Port)));
    port->sock = PGINVALID_SOCKET;
    port->remote_host = pstrdup("[local]");
    port->remote_port = pstrdup("");
    port->database_name = get_database_name(MyDatabaseId);
    port->user_name = GetUserNameFromId(GetSessionUserId(), false);
    MyProcPort = port;
    MemoryContextSwitchTo(caller);
}

// A preloaded library may load others at a session's first query, as TimescaleDB's does. Those
// belong to every session too, and are no job's leftover.
void analyze_a_query() {
    if (post_parse_analyze_hook != nullptr) {
        const char* sql = "SELECT";
        PushActiveSnapshot(GetTransactionSnapshot());
        parse_analyze_fixedparams(linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT)), sql,
                                  nullptr, 0, nullptr);
        PopActiveSnapshot();
    }
}

void set_up_session() {
    begin_own_transaction(Flush::later);
    describe_connection();
    process_session_preload_libraries();
    analyze_a_query();
    commit_transaction();
    invalid_indexes::watch();
}

void log_in() {
    set_up_session();
    leftovers::watch();
    if (pg::compat::fire_login_triggers()) {
        leftovers::note_login_triggers();
    }
}

}  // namespace

void begin_as_client() {
    set_up_session();
    pg::compat::fire_login_triggers();
}

void complete() {
    session_libraries = keep(session_preload_libraries_string);
    local_libraries = keep(local_preload_libraries_string);
    idle_name = keep(application_name);
    if (const ErrorData* error = catch_error(TopMemoryContext, log_in)) {
        ipc::Refusal refusal{error->sqlerrcode, {}};
        strlcpy(refusal.message.data(), error->message, refusal.message.size());
        ereport(LOG, errcode(error->sqlerrcode),
                errmsg("pg_recur executor could not log in: %s", error->message));
        ipc::own_slot::set_outcome(ipc::Outcome::refused, refusal);
        proc_exit(0);
    }
    MemoryContextSwitchTo(TopMemoryContext);
}

bool is_outdated() {
    return strcmp(session_libraries, session_preload_libraries_string) != 0 ||
           strcmp(local_libraries, local_preload_libraries_string) != 0;
}

void name_after_job(int64 job_id) {
    // The id must fit, however long a name the owner has set.
    constexpr int kLongestPrefix = NAMEDATALEN - sizeof(" job 9223372036854775807");
    std::array<char, NAMEDATALEN> name{};
    snprintf(name.data(), name.size(), "%.*s job " INT64_FORMAT, kLongestPrefix, idle_name, job_id);
    // As a client gives it when it connects, so that it is also what RESET restores.
    SetConfigOption("application_name", job_id != 0 ? name.data() : idle_name, PGC_USERSET,
                    PGC_S_CLIENT);
}

}  // namespace recur::worker::login
