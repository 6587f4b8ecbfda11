#include "hooks/locks.h"

#include "pg/compat.h"
#include "table/catalog.h"
#include "table/schema.h"

namespace recur::hooks {
namespace {

// The LOCK TABLE under way, which runs no code and so cannot nest. What its transaction had locked
// before, in ANALYZE or as a superuser, is not its doing.
LOCKMODE requested_mode = NoLock;
std::array<Oid, table::kTableCount> locked_before{};

bool holds_requested_lock(Oid table) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
    return pg::compat::holds_lock(tag, requested_mode);
}

// Takes no lock, since it runs in every session whether or not that uses the extension.
template <typename Test>
void refuse_any_table(Test test) {
    for (const Oid table : table::catalog::table_oids_if_installed()) {
        if (OidIsValid(table) && test(table)) {
            refuse_direct_access(table);
        }
    }
}

// The first test is cheap, because every SELECT FOR UPDATE in the server comes through here.
void refuse_if_ours(Oid relation) {
    if (get_rel_namespace(relation) == get_namespace_oid("recur", true)) {
        refuse_any_table([&](Oid table) { return table == relation; });
    }
}

}  // namespace

void refuse_direct_access(Oid table) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied for table %s", get_rel_name(table)),
            errdetail("Only a superuser may write or lock the tables of pg_recur directly."),
            errhint("Use the functions in schema recur."));
}

void refuse_extension_lock(Node* statement) {
    List* names = NIL;
    if (IsA(statement, AlterObjectDependsStmt)) {
        names = lappend(names, castNode(AlterObjectDependsStmt, statement)->extname);
    } else if (IsA(statement, DropStmt) &&
               castNode(DropStmt, statement)->removeType == OBJECT_EXTENSION) {
        names = castNode(DropStmt, statement)->objects;
    }
    if (names != NIL && list_member(names, makeString(pstrdup("pg_recur"))) && !superuser()) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for extension pg_recur"),
                errdetail("The statement would lock the extension, and so stop its workers."),
                errhint("Run it as a superuser."));
    }
}

void refuse_table_locks(const LockStmt* statement) {
    requested_mode = statement->mode <= RowExclusiveLock || superuser() ? NoLock : statement->mode;
    if (requested_mode == NoLock) {
        return;
    }
    locked_before = table::catalog::table_oids_if_installed();
    std::replace_if(
        locked_before.begin(), locked_before.end(),
        [](Oid table) { return !holds_requested_lock(table); }, InvalidOid);
    ListCell* cell = nullptr;
    foreach (cell, statement->relations) {
        refuse_if_ours(RangeVarGetRelid(lfirst_node(RangeVar, cell), NoLock, true));
    }
}

void refuse_held_table_locks() {
    if (requested_mode != NoLock) {
        refuse_any_table([](Oid table) {
            return holds_requested_lock(table) &&
                   std::count(locked_before.begin(), locked_before.end(), table) == 0;
        });
    }
}

void refuse_row_locks(const PlannedStmt* plan) {
    if (plan->rowMarks == NIL || superuser()) {
        return;
    }
    ListCell* cell = nullptr;
    foreach (cell, plan->rowMarks) {
        const auto* mark = lfirst_node(PlanRowMark, cell);
        if (RowMarkRequiresRowShareLock(mark->markType)) {
            refuse_if_ours(rt_fetch(mark->rti, plan->rtable)->relid);
        }
    }
}

}  // namespace recur::hooks
