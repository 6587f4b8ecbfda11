#include "worker/trial_session.h"

#include "pg/compat.h"
#include "pg/own_locks.h"
#include "pg/role_settings.h"
#include "pg/search_path.h"
#include "pg/session_objects.h"

namespace recur::worker::trial_session {
namespace {

bool is_commit_forbidden = false;

void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (event == XACT_EVENT_ABORT) {
        is_commit_forbidden = false;
    } else if (is_commit_forbidden &&
               (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("a transaction that has called recur.try_run() can only roll back"),
                errhint("Call it between BEGIN and ROLLBACK. To run a schedule for real, use "
                        "recur.trigger_now()."));
    }
}

template <typename T>
List* append_copy(List* list, const T& value) {
    auto* copy = static_cast<T*>(palloc(sizeof(T)));
    *copy = value;
    return lappend(list, copy);
}

// Calls `visit` with each T in `now` that `is_same` does not find in `before`.
template <typename T, typename Test, typename Visit>
void for_each_new(List* now, List* before, Test is_same, Visit visit) {
    ListCell* cell = nullptr;
    foreach (cell, now) {
        const auto* each = static_cast<const T*>(lfirst(cell));
        bool is_old = false;
        for (int i = 0; i < list_length(before) && !is_old; i++) {
            is_old = is_same(each, static_cast<const T*>(list_nth(before, i)));
        }
        if (!is_old) {
            visit(each);
        }
    }
}

List* prepared_statements() {
    List* statements = NIL;
    List* names = pg::prepared_statement_names();
    ListCell* cell = nullptr;
    foreach (cell, names) {
        statements = append_copy(statements,
                                 *FetchPreparedStatement(static_cast<char*>(lfirst(cell)), true));
    }
    return statements;
}

// A cursor's rights were checked when it was opened. One that is in use can be neither read nor
// closed.
List* withhold_cursors(List* names) {
    List* withheld = NIL;
    ListCell* cell = nullptr;
    foreach (cell, names) {
        Portal portal = GetPortalByName(static_cast<char*>(lfirst(cell)));
        if (portal->status == PORTAL_READY) {
            withheld = lappend(withheld, portal);
        }
    }
    // Apart, since nothing may raise once the first is marked.
    foreach (cell, withheld) {
        MarkPortalActive(static_cast<Portal>(lfirst(cell)));
    }
    return withheld;
}

struct AdvisoryLock {
    LOCKTAG tag;
    LOCKMODE mode;
};

List* advisory_locks() {
    List* locks = NIL;
    pg::for_each_own_lock([&](const LOCKTAG& tag, LOCKMASK held) {
        for (const LOCKMODE mode : {ShareLock, ExclusiveLock}) {
            if (tag.locktag_type == LOCKTAG_ADVISORY && (held & LOCKBIT_ON(mode)) != 0) {
                locks = append_copy(locks, AdvisoryLock{tag, mode});
            }
        }
    });
    return locks;
}

void set(const char* name, const char* value, GucContext context = PGC_USERSET) {
    set_config_option(name, value, context, PGC_S_SESSION, GUC_ACTION_SET, true, DEBUG1, false);
}

// Nothing tells how often the session has taken a lock, and the release that finds none warns.
void release_advisory_locks(List* kept) {
    if (kept == NIL) {
        LockReleaseSession(USER_LOCKMETHOD);
        return;
    }
    const int level = NewGUCNestLevel();
    set("client_min_messages", "error");
    for_each_new<AdvisoryLock>(
        advisory_locks(), kept,
        [](const AdvisoryLock* a, const AdvisoryLock* b) {
            return a->mode == b->mode && memcmp(&a->tag, &b->tag, sizeof(LOCKTAG)) == 0;
        },
        [](const AdvisoryLock* lock) {
            while (LockRelease(&lock->tag, lock->mode, true)) {
            }
        });
    AtEOXact_GUC(false, level);
}

void drop_temporary_objects(List* kept) {
    ObjectAddresses* objects = new_object_addresses();
    for_each_new<ObjectAddress>(
        pg::temporary_objects(), kept,
        [](const ObjectAddress* a, const ObjectAddress* b) {
            return a->classId == b->classId && a->objectId == b->objectId;
        },
        [&](const ObjectAddress* object) { add_exact_object_address(object, objects); });
    PushActiveSnapshot(GetTransactionSnapshot());
    performMultipleDeletions(objects, DROP_CASCADE,
                             PERFORM_DELETION_INTERNAL | PERFORM_DELETION_QUIETLY);
    PopActiveSnapshot();
    CommandCounterIncrement();
}

// Of RangeVar: those that are DEFERRABLE INITIALLY IMMEDIATE.
List* immediate_constraints() {
    List* names = NIL;
    Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple tuple = systable_getnext(scan)) {
        const auto* constraint = reinterpret_cast<Form_pg_constraint>(GETSTRUCT(tuple));
        const Oid schema = constraint->connamespace;
        if (constraint->condeferrable && !constraint->condeferred &&
            !isOtherTempNamespace(schema) &&
            pg::compat::check_schema(schema, GetUserId(), ACL_USAGE) == ACLCHECK_OK) {
            names = lappend(names, makeRangeVar(get_namespace_name(schema),
                                                pstrdup(NameStr(constraint->conname)), -1));
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return names;
}

// NIL stands for ALL.
void set_constraints(List* names, bool deferred) {
    ConstraintsSetStmt* statement = makeNode(ConstraintsSetStmt);
    statement->constraints = names;
    statement->deferred = deferred;
    AfterTriggerSetState(statement);
}

// A trigger can defer further ones, but only by writing. None may be left, since it would fire with
// the caller's rights.
void fire_deferred_triggers() {
    for (CommandId before = InvalidCommandId; before != GetCurrentCommandId(false);) {
        CHECK_FOR_INTERRUPTS();
        before = GetCurrentCommandId(false);
        set_constraints(NIL, false);
        CommandCounterIncrement();
    }
}

// SET CONSTRAINTS has no DEFAULT.
void restore_constraint_modes() {
    set_constraints(NIL, true);
    if (List* names = immediate_constraints()) {
        set_constraints(names, false);
    }
}

void use_settings(List* settings) {
    const char* encoding = pg_get_client_encoding_name();
    ResetAllOptions();
    ListCell* cell = nullptr;
    foreach (cell, settings) {
        // Who stored it had the right to. A change of role is refused, as it is for the job.
        set(lfirst_node(DefElem, cell)->defname, strVal(lfirst_node(DefElem, cell)->arg),
            PGC_SUSET);
    }
    set("client_encoding", encoding);
}

}  // namespace

Borrowed borrow() {
    Borrowed session{};
    GetUserIdAndSecContext(&session.user, &session.security_context);
    session.login_settings = pg::settings_at_login(session.user);
    session.temporary_objects = pg::temporary_objects();
    session.prepared_statements = prepared_statements();
    session.advisory_locks = advisory_locks();
    session.cursors = pg::cursor_names();
    session.withheld_cursors = withhold_cursors(session.cursors);
    return session;
}

void give_back(const Borrowed& session) {
    ListCell* cell = nullptr;
    foreach (cell, session.withheld_cursors) {
        static_cast<Portal>(lfirst(cell))->status = PORTAL_READY;
    }
}

void enter(Borrowed& session, const char* search_path) {
    SetUserIdAndSecContext(session.user, session.security_context | SECURITY_LOCAL_USERID_CHANGE);
    session.settings_level = NewGUCNestLevel();
    use_settings(session.login_settings);
    pg::search_path::enter(search_path, namespace_search_path);
    if (search_path != nullptr) {
        pg::search_path::require_schemas(search_path);
    }
}

void leave(const Borrowed& session) {
    fire_deferred_triggers();
    for_each_new<char>(
        pg::cursor_names(), session.cursors,
        [](const char* a, const char* b) { return strcmp(a, b) == 0; },
        [](const char* name) { PortalDrop(GetPortalByName(name), false); });
    drop_temporary_objects(session.temporary_objects);
    restore_constraint_modes();
    AtEOXact_GUC(false, session.settings_level);
    drop_what_survives_rollback(session);
    SetUserIdAndSecContext(session.user, session.security_context);
}

void drop_what_survives_rollback(const Borrowed& session) {
    pg::search_path::leave();
    for_each_new<PreparedStatement>(
        prepared_statements(), session.prepared_statements,
        [](const PreparedStatement* a, const PreparedStatement* b) {
            return a->plansource == b->plansource && a->prepare_time == b->prepare_time;
        },
        [](const PreparedStatement* statement) {
            DropPreparedStatement(statement->stmt_name, false);
        });
    release_advisory_locks(session.advisory_locks);
}

// The newest callback is called first, and so before that of a foreign-data wrapper which the job
// has loaded, and which would commit its remote transactions.
void forbid_commit() {
    UnregisterXactCallback(at_transaction_event, nullptr);
    RegisterXactCallback(at_transaction_event, nullptr);
    is_commit_forbidden = true;
}

}  // namespace recur::worker::trial_session
