#include "worker/libraries.h"

#include "pg/command.h"
#include "pg/text.h"

namespace recur::worker::libraries {
namespace {

using ipc::departures::Cause;
using ipc::departures::Reason;

// All that these remember between calls is caches, and settings that a reset restores.
constexpr std::string_view kStateless[] = {"_int",
                                           "address_standardizer-3",
                                           "amcheck",
                                           "autoinc",
                                           "bloom",
                                           "btree_gin",
                                           "btree_gist",
                                           "citext",
                                           "cube",
                                           "dict_int",
                                           "dict_snowball",
                                           "dict_xsyn",
                                           "earthdistance",
                                           "file_fdw",
                                           "fuzzystrmatch",
                                           "hstore",
                                           "insert_username",
                                           "llvmjit",
                                           "lo",
                                           "ltree",
                                           "moddatetime",
                                           "pageinspect",
                                           "pg_buffercache",
                                           "pg_freespacemap",
                                           "pg_prewarm",
                                           "pg_trgm",
                                           "pg_visibility",
                                           "pg_walinspect",
                                           "pgcrypto",
                                           "pgrowlocks",
                                           "pgstattuple",
                                           "plpgsql",
                                           "postgis-3",
                                           "postgis_raster-3",
                                           "postgis_sfcgal-3",
                                           "postgis_topology-3",
                                           "seg",
                                           "sslinfo",
                                           "tablefunc",
                                           "tcn",
                                           "tsm_system_rows",
                                           "tsm_system_time",
                                           "unaccent",
                                           "uuid-ossp",
                                           "vector"};

needs_fmgr_hook_type next_needs_fmgr_hook = nullptr;
fmgr_hook_type next_fmgr_hook = nullptr;
ProcessUtility_hook_type next_utility_hook = nullptr;

std::optional<Cause> first_cause;
Size known_list_size = 0;

// As session_preload_libraries takes it: "timescaledb-2.19.3" for "/usr/lib/timescaledb-2.19.3.so".
std::string_view file_name_of(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return {path.data(), std::min(path.rfind(DLSUFFIX), path.size())};
}

// "$libdir/postgis-3" and "/usr/lib/postgis-3.4.so" are both "postgis-3".
std::string_view name_of(std::string_view path) {
    const std::string_view file = file_name_of(path);
    return {file.data(), std::min(file.find('.'), file.size())};
}

bool is_stateless(std::string_view name) {
    // PostgreSQL's encoding conversions have names like utf8_and_win.
    return std::find(std::begin(kStateless), std::end(kStateless), name) != std::end(kStateless) ||
           name.find("_and_") != std::string_view::npos;
}

// A job's use of stateful code explains more than the library that this loaded.
void note(Reason reason, std::string_view name) {
    if (!first_cause || (first_cause->reason == Reason::library && reason != Reason::library)) {
        first_cause = Cause{reason};
        std::copy_n(name.data(),
                    pg_mbcliplen(name.data(), static_cast<int>(name.size()), NAMEDATALEN - 1),
                    NameStr(first_cause->name));
    }
}

// The list has each library's path and a zero byte, in the order of loading, and then another zero.
void check_new_libraries() {
    const Size size = EstimateLibraryStateSpace();
    if (size == known_list_size) {
        return;
    }
    char* list = static_cast<char*>(palloc(size));
    SerializeLibraryState(size, list);
    for (const char* path = list + known_list_size - 1; *path != '\0'; path += strlen(path) + 1) {
        if (!is_stateless(name_of(path))) {
            note(Reason::library, file_name_of(path));
        }
    }
    pfree(list);
    known_list_size = size;
}

void note_language(std::string_view language) {
    if (language != "plpgsql" && language != "sql" && language != "internal" && language != "c") {
        note(Reason::stateful_code, language);
    }
}

void note_code_of(HeapTuple tuple) {
    const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
    if (function->prolang != ClanguageId) {
        char* language = get_language_name(function->prolang, false);
        note_language(language);
        pfree(language);
        return;
    }
    bool is_null = false;
    const Datum path = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_probin, &is_null);
    const std::string_view library = is_null ? "" : name_of(pg::text_view(path));
    if (library == "dblink" || (function->prorettype == FDW_HANDLEROID && !is_stateless(library))) {
        note(Reason::stateful_code, library);
    }
}

void note_function(Oid function) {
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (HeapTupleIsValid(tuple)) {
        note_code_of(tuple);
        ReleaseSysCache(tuple);
    }
}

// PostgreSQL asks this whenever it looks up a function that is not built in...
bool see_lookup(Oid function) {
    note_function(function);
    return next_needs_fmgr_hook != nullptr && next_needs_fmgr_hook(function);
}

// ...unless that is SECURITY DEFINER or has a SET clause. Then it reports each call.
void see_wrapped_call(FmgrHookEventType event, FmgrInfo* function, Datum* state) {
    if (event == FHET_START) {
        note_function(function->fn_oid);
    }
    if (next_fmgr_hook != nullptr) {
        next_fmgr_hook(event, function, state);
    }
}

void see_utility(PlannedStmt* plan, const char* sql, bool read_only_tree,
                 ProcessUtilityContext context, ParamListInfo parameters,
                 QueryEnvironment* environment, DestReceiver* destination,
                 QueryCompletion* completion) {
    if (IsA(plan->utilityStmt, DoStmt)) {
        DefElem* language = pg::find_option(castNode(DoStmt, plan->utilityStmt)->args, "language");
        note_language(language != nullptr ? strVal(language->arg) : "plpgsql");
    }
    next_utility_hook(plan, sql, read_only_tree, context, parameters, environment, destination,
                      completion);
}

}  // namespace

void watch() {
    known_list_size = EstimateLibraryStateSpace();
    next_needs_fmgr_hook = std::exchange(needs_fmgr_hook, see_lookup);
    next_fmgr_hook = std::exchange(fmgr_hook, see_wrapped_call);
    next_utility_hook =
        ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = see_utility;
}

std::optional<Cause> possible_state() {
    check_new_libraries();
    return first_cause;
}

}  // namespace recur::worker::libraries
