// Where PostgreSQL's versions differ. No other file tests PG_VERSION_NUM.
#pragma once

#include "pg/postgres.h"

namespace recur::pg::compat {

constexpr int kMajorVersion = PG_VERSION_NUM / 10000;

// Privileges and roles.

inline bool owns_database(Oid database, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_ownercheck(DatabaseRelationId, database, role);
#else
    return pg_database_ownercheck(database, role);
#endif
}

inline AclResult check_database(Oid database, Oid role, AclMode mode) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(DatabaseRelationId, database, role, mode);
#else
    return pg_database_aclcheck(database, role, mode);
#endif
}

inline AclResult check_schema(Oid schema, Oid role, AclMode mode) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(NamespaceRelationId, schema, role, mode);
#else
    return pg_namespace_aclcheck(schema, role, mode);
#endif
}

inline AclResult check_function(Oid function, Oid role, AclMode mode) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, role, mode);
#else
    return pg_proc_aclcheck(function, role, mode);
#endif
}

inline AclResult check_foreign_server(Oid server, Oid role, AclMode mode) {
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ForeignServerRelationId, server, role, mode);
#else
    return pg_foreign_server_aclcheck(server, role, mode);
#endif
}

inline bool can_set_role(Oid member, Oid role) {
#if PG_VERSION_NUM >= 160000
    return member_can_set_role(member, role);
#else
    return is_member_of_role(member, role);
#endif
}

inline void require_can_set_role(Oid member, Oid role) {
#if PG_VERSION_NUM >= 160000
    check_can_set_role(member, role);
#else
    check_is_member_of_role(member, role);
#endif
}

// Lets a background worker connect as a role without LOGIN. 0 where that cannot be done.
#if PG_VERSION_NUM >= 170000
constexpr uint32 kBypassLoginCheck = BGWORKER_BYPASS_ROLELOGINCHECK;
#else
constexpr uint32 kBypassLoginCheck = 0;
#endif

// Names, nodes and catalogs.

inline List* qualified_name_parts(const char* name) {
#if PG_VERSION_NUM >= 160000
    return stringToQualifiedNameList(name, nullptr);
#else
    return stringToQualifiedNameList(name);
#endif
}

// With any number of arguments.
inline FuncCandidateList functions_named(List* name) {
    return FuncnameGetCandidates(name, -1, NIL, false, false, false, true);
}

inline RangeType* make_range_of(TypeCacheEntry* type, RangeBound* lower, RangeBound* upper) {
#if PG_VERSION_NUM >= 160000
    return make_range(type, lower, upper, false, nullptr);
#else
    return make_range(type, lower, upper, false);
#endif
}

// For expression_tree_walker() and its kin.
inline auto as_walker(bool (*walker)(Node*, void*)) {
#if PG_VERSION_NUM >= 160000
    return walker;
#else
    return reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(walker));
#endif
}

// For CLUSTER, the table that it names, which may be null. Nothing for any other statement.
inline std::optional<const RangeVar*> table_to_cluster(Node* statement) {
    return IsA(statement, ClusterStmt) ? std::optional(castNode(ClusterStmt, statement)->relation)
                                       : std::nullopt;
}

struct TableColumn {
    Oid relation;
    AttrNumber number;
};

// From 18 on, NOT NULL is a constraint with a name. Nothing for any other constraint.
inline std::optional<TableColumn> column_of_not_null([[maybe_unused]] Oid constraint) {
#if PG_VERSION_NUM >= 180000
    if (get_constraint_type(constraint) == CONSTRAINT_NOTNULL) {
        HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
        const TableColumn column{reinterpret_cast<Form_pg_constraint>(GETSTRUCT(tuple))->conrelid,
                                 extractNotNullColumn(tuple)};
        ReleaseSysCache(tuple);
        return column;
    }
#endif
    return std::nullopt;
}

// Tables, indexes and locks.

inline bool holds_lock(const LOCKTAG& tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
    return LockHeldByMe(&tag, mode, false);
#else
    return LockHeldByMe(&tag, mode);
#endif
}

inline IndexScanDesc begin_index_scan(Relation heap, Relation index, Snapshot snapshot,
                                      int key_count) {
#if PG_VERSION_NUM >= 180000
    return index_beginscan(heap, index, snapshot, nullptr, key_count, 0);
#else
    return index_beginscan(heap, index, snapshot, key_count, 0);
#endif
}

// Which indexes need an entry for a row's new version.
enum class Reindex { none, summarizing, all };

// Nothing if another transaction has changed the row, or has it locked and `waits` is false.
inline std::optional<Reindex> update_tuple(Relation heap, ItemPointer old, TupleTableSlot* slot,
                                           bool waits) {
    TM_FailureData failure{};
    LockTupleMode mode = LockTupleNoKeyExclusive;
#if PG_VERSION_NUM >= 160000
    TU_UpdateIndexes which = TU_None;
#else
    bool which = false;
#endif
    if (table_tuple_update(heap, old, slot, GetCurrentCommandId(true), GetActiveSnapshot(),
                           InvalidSnapshot, waits, &failure, &mode, &which) != TM_Ok) {
        return std::nullopt;
    }
#if PG_VERSION_NUM >= 160000
    return which == TU_All ? Reindex::all : which == TU_None ? Reindex::none : Reindex::summarizing;
#else
    return which ? Reindex::all : Reindex::none;
#endif
}

inline bool is_summarizing([[maybe_unused]] const IndexInfo& index) {
#if PG_VERSION_NUM >= 160000
    return index.ii_Summarizing;
#else
    return false;
#endif
}

inline void end_index_inserts([[maybe_unused]] Relation index, [[maybe_unused]] IndexInfo* info) {
#if PG_VERSION_NUM >= 170000
    index_insert_cleanup(index, info);
#endif
}

// Sessions and settings.

// It lasts as long as the process.
inline WaitEventSet* create_wait_event_set(int events) {
#if PG_VERSION_NUM >= 170000
    return CreateWaitEventSet(nullptr, events);
#else
    return CreateWaitEventSet(TopMemoryContext, events);
#endif
}

// A list of config_generic, in the current memory context.
inline List* all_settings() {
#if PG_VERSION_NUM >= 160000
    int count = 0;
    config_generic** settings = get_guc_variables(&count);
#else
    const int count = GetNumConfigOptions();
    config_generic** settings = get_guc_variables();
#endif
    List* all = NIL;
    std::for_each_n(settings, count, [&](config_generic* each) { all = lappend(all, each); });
#if PG_VERSION_NUM >= 160000
    pfree(static_cast<void*>(settings));
#endif
    return all;
}

// A setting that exists. The pointer lasts as long as the process.
inline config_generic* setting_named(const char* name) {
#if PG_VERSION_NUM >= 160000
    return ::find_option(name, false, false, ERROR);
#else
    config_generic** all = get_guc_variables();
    return *std::find_if(all, all + GetNumConfigOptions(),
                         [&](const config_generic* each) { return strcmp(each->name, name) == 0; });
#endif
}

// Check change_initial_of_setting() against guc.c before admitting another version.
constexpr bool kCanRenameSettings = kMajorVersion <= 18;

// While a placeholder's name differs from the one that it was made with, nothing finds it.
inline void change_initial_of_setting(config_generic* placeholder, char initial) {
    const_cast<char*>(placeholder->name)[0] = initial;
#if PG_VERSION_NUM < 160000
    // The settings are a sorted array here, and not yet a hash table with this string as a key.
    const auto sorts_before = [](const config_generic* left, const config_generic* right) {
        return std::lexicographical_compare(left->name, left->name + strlen(left->name),
                                            right->name, right->name + strlen(right->name),
                                            [](char a, char b) {
                                                return static_cast<char>(pg_ascii_tolower(a)) <
                                                       static_cast<char>(pg_ascii_tolower(b));
                                            });
    };
    config_generic** first = get_guc_variables();
    config_generic** last = std::remove(first, first + GetNumConfigOptions(), placeholder);
    *last = placeholder;
    std::rotate(std::upper_bound(first, last, placeholder, sorts_before), last, last + 1);
#endif
}

// The timer behind transaction_timeout, where there is that setting.
#if PG_VERSION_NUM >= 170000
constexpr std::optional<TimeoutId> kTransactionTimeout = TRANSACTION_TIMEOUT;
#else
constexpr std::optional<TimeoutId> kTransactionTimeout;
#endif

// False if the database has none.
inline bool fire_login_triggers() {
#if PG_VERSION_NUM >= 170000
    if (MyDatabaseHasLoginEventTriggers) {
        EventTriggerOnLogin();
        return true;
    }
#endif
    return false;
}

inline bool has_replication_origin() { return replorigin_session_origin != InvalidRepOriginId; }

inline void drop_temporary_replication_slots() {
#if PG_VERSION_NUM >= 170000
    ReplicationSlotCleanup(false);
#else
    ReplicationSlotCleanup();
#endif
}

// To its end, as a client's statement.
inline void run_portal(Portal portal, DestReceiver* receiver, QueryCompletion* completion) {
#if PG_VERSION_NUM >= 180000
    PortalRun(portal, FETCH_ALL, true, receiver, receiver, completion);
#else
    PortalRun(portal, FETCH_ALL, true, true, receiver, receiver, completion);
#endif
}

}  // namespace recur::pg::compat
