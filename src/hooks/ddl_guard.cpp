#include "hooks/ddl_guard.h"

#include "hooks/own_parts.h"
#include "pg/compat.h"
#include "update/versions.h"

namespace recur::hooks {
namespace {

using table::Layout;

struct Refusal {
    const char* action;  // goes between "cannot" and the table
    const char* hint;
};

constexpr Refusal kNewTrigger{
    "add a trigger to",
    "Put that work in the job itself, or in an on_failure handler. To run pg_repack, pass "
    "--exclude-extension=pg_recur."};
constexpr Refusal kNewRule{"add a rule to",
                           "Put that work in the job itself, or in an on_failure handler."};
constexpr Refusal kForeignKey{
    "add a foreign key from or to",
    "Keep the id in a plain column, since pg_recur deletes old rows without checking for keys."};
constexpr Refusal kColumn{"add, change or drop a column of",
                          "Keep your own data in the job's payload, or in a table of your own."};
constexpr Refusal kNewConstraint{
    "add a constraint to", "Check the values in a function of your own that calls pg_recur's."};
constexpr Refusal kUniqueIndex{
    "add a unique index to",
    "Create a plain index. To keep out duplicate jobs, give recur.enqueue() a unique_key."};
constexpr Refusal kUnlogged{
    "stop logging", "To spare the flushes, set synchronous_commit = off for the jobs' owner."};
constexpr Refusal kOwnIndex{"drop or rename a built-in index of",
                            "To rebuild it, use REINDEX INDEX CONCURRENTLY."};
constexpr Refusal kOwnConstraint{
    "drop or rename a built-in constraint of",
    "Leave it in place, and change rows with the functions in schema recur."};
constexpr Refusal kOwnTrigger{"disable, drop or change a built-in trigger of",
                              "A superuser may write to the table with its triggers in place."};
constexpr Refusal kInheritance{"use inheritance or partitioning with",
                               "To archive rows, copy them to a table of your own."};
constexpr Refusal kName{"rename or move", "Create a view under the name that you want."};
constexpr Refusal kMembership{"make the extension give up",
                              "To keep the rows, copy them to a table of your own."};
constexpr Refusal kOther{"make this change to",
                         "You may add plain indexes, and set storage parameters and tablespaces."};

[[noreturn]] void refuse(const Refusal& refusal, Oid relation) {
    ereport(
        ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
        errmsg("cannot %s recur.%s", refusal.action, get_rel_name(relation)),
        errdetail("pg_recur reads and writes its tables directly, and only as it defined them."),
        errhint("%s", refusal.hint));
}

bool stands_aside() {
    return IsBinaryUpgrade || allowSystemTableMods || update::is_in_own_script();
}

// The relation that a statement names. Invalid if the caller does not own it, since PostgreSQL is
// about to refuse for that reason.
Oid owned_relation(const RangeVar* name) {
    const Oid relation = name != nullptr ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (!HeapTupleIsValid(tuple)) {
        return InvalidOid;
    }
    const Oid owner = reinterpret_cast<Form_pg_class>(GETSTRUCT(tuple))->relowner;
    ReleaseSysCache(tuple);
    return has_privs_of_role(GetUserId(), owner) ? relation : InvalidOid;
}

void refuse_for_own_table(const Refusal& refusal, const RangeVar* name) {
    const Oid relation = owned_relation(name);
    if (own_table(relation) != nullptr) {
        refuse(refusal, relation);
    }
}

void protect_index(Oid index) {
    if (is_own_index(index)) {
        refuse(kOwnIndex, IndexGetRelation(index, false));
    }
}

void protect_column(Oid relation, const char* name) {
    const Layout* layout = own_table(relation);
    if (layout != nullptr && is_own_column(*layout, name)) {
        refuse(kColumn, relation);
    }
}

// A key shares its name with its index, and takes that along.
void protect_constraint(Oid relation, const char* name) {
    const Layout* layout = own_table(relation);
    if (layout == nullptr) {
        return;
    }
    protect_index(get_constraint_index(get_relation_constraint_oid(relation, name, true)));
    if (is_own_check(*layout, name)) {
        refuse(kOwnConstraint, relation);
    }
}

// The trigger may only be put back in its right `mode`.
void protect_trigger(Oid relation, const char* name, std::optional<char> mode = std::nullopt) {
    const Layout* layout = own_table(relation);
    const std::optional<char> right =
        layout != nullptr ? own_trigger_mode(*layout, name) : std::nullopt;
    if (right && mode != right) {
        refuse(kOwnTrigger, relation);
    }
}

// What is not listed as harmless is refused, so a later PostgreSQL's new commands are too.
void guard_alteration(Oid relation, const AlterTableCmd* command) {
    switch (command->subtype) {
        case AT_SetStatistics:
        case AT_SetOptions:
        case AT_ResetOptions:
        case AT_SetStorage:
        case AT_SetCompression:
        case AT_SetRelOptions:
        case AT_ResetRelOptions:
        case AT_SetTableSpace:
        case AT_ClusterOn:
        case AT_DropCluster:
        case AT_ReplicaIdentity:
        case AT_ChangeOwner:
        case AT_ValidateConstraint:
        case AT_EnableRowSecurity:
        case AT_DisableRowSecurity:
        case AT_ForceRowSecurity:
        case AT_NoForceRowSecurity:
        case AT_SetLogged:
        case AT_DisableRule:
        case AT_DropInherit:
        case AT_DropOf:
        case AT_DropOids:
            return;
        case AT_DropColumn:
            return protect_column(relation, command->name);
        case AT_DropConstraint:
            return protect_constraint(relation, command->name);
        case AT_DisableTrig:
            return protect_trigger(relation, command->name);
        case AT_EnableTrig:
            return protect_trigger(relation, command->name, TRIGGER_FIRES_ON_ORIGIN);
        case AT_EnableAlwaysTrig:
            return protect_trigger(relation, command->name, TRIGGER_FIRES_ALWAYS);
        case AT_EnableReplicaTrig:
            return protect_trigger(relation, command->name, TRIGGER_FIRES_ON_REPLICA);
        case AT_EnableTrigAll:
        case AT_DisableTrigAll:
        case AT_EnableTrigUser:
        case AT_DisableTrigUser:
            refuse(kOwnTrigger, relation);
        case AT_AddColumn:
        case AT_AlterColumnType:
        case AT_ColumnDefault:
        case AT_SetNotNull:
        case AT_DropNotNull:
        case AT_AddIdentity:
            refuse(kColumn, relation);
        case AT_AddConstraint:
            refuse(castNode(Constraint, command->def)->contype == CONSTR_FOREIGN ? kForeignKey
                                                                                 : kNewConstraint,
                   relation);
        case AT_SetUnLogged:
            refuse(kUnlogged, relation);
        case AT_AddInherit:
            refuse(kInheritance, relation);
        default:
            refuse(kOther, relation);
    }
}

void guard_alter_table(const AlterTableStmt* statement) {
    const Oid relation = owned_relation(statement->relation);
    ListCell* cell = nullptr;
    foreach (cell, statement->cmds) {
        const auto* command = lfirst_node(AlterTableCmd, cell);
        if (own_table(relation) != nullptr) {
            guard_alteration(relation, command);
        } else if (command->subtype == AT_AddInherit) {
            refuse_for_own_table(kInheritance, castNode(RangeVar, command->def));
        } else if (command->subtype == AT_AttachPartition) {
            refuse_for_own_table(kInheritance, castNode(PartitionCmd, command->def)->name);
        }
    }
}

// One of our own unique indexes may be created again, if it has gone missing.
void guard_new_index(const IndexStmt* statement) {
    const Oid relation = statement->unique ? owned_relation(statement->relation) : InvalidOid;
    const Layout* layout = own_table(relation);
    if (layout == nullptr) {
        return;
    }
    const table::Index* own =
        statement->idxname != nullptr ? own_index_named(*layout, statement->idxname) : nullptr;
    if (own == nullptr || strstr(own->definition, "UNIQUE") == nullptr) {
        refuse(kUniqueIndex, relation);
    }
}

// The store finds its tables and sequences by name.
void protect_name(Oid relation) {
    if (own_table(relation) != nullptr ||
        (get_rel_relkind(relation) == RELKIND_SEQUENCE && is_own_relation(relation))) {
        refuse(kName, relation);
    }
    protect_index(relation);
}

void guard_rename(const RenameStmt* statement) {
    const Oid relation = owned_relation(statement->relation);
    switch (statement->renameType) {
        case OBJECT_TABLE:
        case OBJECT_INDEX:
        case OBJECT_SEQUENCE:
            return protect_name(relation);
        case OBJECT_COLUMN:
        case OBJECT_ATTRIBUTE:
            return protect_column(relation, statement->subname);
        case OBJECT_TABCONSTRAINT:
            return protect_constraint(relation, statement->subname);
        case OBJECT_TRIGGER:
            return protect_trigger(relation, statement->subname);
        case OBJECT_SCHEMA:
            if (strcmp(statement->subname, "recur") == 0 && superuser()) {
                refuse_for_own_table(kName, makeRangeVar(statement->subname, pstrdup("jobs"), -1));
            }
            return;
        default:
            return;
    }
}

void guard_drop(const DropStmt* statement) {
    ListCell* cell = nullptr;
    foreach (cell, statement->objects) {
        if (statement->removeType == OBJECT_INDEX) {
            protect_index(owned_relation(makeRangeVarFromNameList(lfirst_node(List, cell))));
        } else if (statement->removeType == OBJECT_TRIGGER) {
            const List* names = lfirst_node(List, cell);
            protect_trigger(owned_relation(makeRangeVarFromNameList(
                                list_truncate(list_copy(names), list_length(names) - 1))),
                            strVal(llast(names)));
        }
    }
}

// A copy of a catalog's row, even one that the current command has only just written.
template <typename Form>
const Form* catalog_row(Oid catalog, Oid object) {
    ScanKeyData key;
    ScanKeyInit(&key, get_object_attnum_oid(catalog), BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(object));
    Relation relation = table_open(catalog, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(relation, get_object_oid_index(catalog), true, SnapshotSelf, 1, &key);
    HeapTuple row = heap_copytuple(systable_getnext(scan));
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
    return row != nullptr ? reinterpret_cast<const Form*>(GETSTRUCT(row)) : nullptr;
}

void guard_created_object(Oid catalog, Oid object) {
    if (catalog == ConstraintRelationId) {
        const auto* row = catalog_row<FormData_pg_constraint>(catalog, object);
        if (row != nullptr && own_table(row->confrelid) != nullptr) {
            refuse(kForeignKey, row->confrelid);
        }
    } else if (catalog == TriggerRelationId) {
        const auto* row = catalog_row<FormData_pg_trigger>(catalog, object);
        if (row != nullptr && own_table(row->tgrelid) != nullptr) {
            refuse(kNewTrigger, row->tgrelid);
        }
    }
}

// A table's parts are dropped before the table, and that before the extension. But PostgreSQL has
// by then locked everything that it is going to drop.
bool is_dropping_extension() {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ExtensionRelationId, get_extension_oid("pg_recur", true),
                       0);
    return pg::compat::holds_lock(tag, AccessExclusiveLock);
}

void guard_dropped_object(Oid catalog, Oid object, int column) {
    if (catalog == RelationRelationId && column == 0) {
        protect_index(object);
    } else if (catalog == RelationRelationId) {
        protect_column(object, get_attname(object, static_cast<AttrNumber>(column), false));
    } else if (catalog == TriggerRelationId) {
        if (const auto* row = catalog_row<FormData_pg_trigger>(catalog, object)) {
            protect_trigger(row->tgrelid, NameStr(row->tgname));
        }
    }
    if (const auto required = catalog == ConstraintRelationId
                                  ? pg::compat::column_of_not_null(object)
                                  : std::nullopt) {
        protect_column(required->relation,
                       get_attname(required->relation, required->number, false));
    }
}

}  // namespace

bool keep_triggers_despite(Node* statement) {
    if (!IsA(statement, AlterTableStmt)) {
        return false;
    }
    const auto* alter = castNode(AlterTableStmt, statement);
    if (list_length(alter->cmds) != 1) {
        return false;
    }
    const AlterTableType type = linitial_node(AlterTableCmd, alter->cmds)->subtype;
    if ((type != AT_DisableTrigAll && type != AT_EnableTrigAll) || stands_aside() ||
        own_table(owned_relation(alter->relation)) == nullptr) {
        return false;
    }
    ereport(NOTICE, errmsg("the triggers of recur.%s stay as they are", alter->relation->relname),
            errdetail("They do not hinder a restore, and they hold the workers back during one."));
    return true;
}

void guard_statement(Node* statement) {
    if (stands_aside()) {
        return;
    }
    switch (nodeTag(statement)) {
        case T_AlterTableStmt:
            return guard_alter_table(castNode(AlterTableStmt, statement));
        case T_IndexStmt:
            return guard_new_index(castNode(IndexStmt, statement));
        case T_RenameStmt:
            return guard_rename(castNode(RenameStmt, statement));
        case T_DropStmt:
            return guard_drop(castNode(DropStmt, statement));
        case T_CreateTrigStmt:
            return refuse_for_own_table(kNewTrigger, castNode(CreateTrigStmt, statement)->relation);
        case T_RuleStmt:
            return refuse_for_own_table(kNewRule, castNode(RuleStmt, statement)->relation);
        case T_AlterObjectSchemaStmt:
            return protect_name(
                owned_relation(castNode(AlterObjectSchemaStmt, statement)->relation));
        case T_AlterExtensionContentsStmt: {
            const auto* alter = castNode(AlterExtensionContentsStmt, statement);
            if (alter->action < 0 && alter->objtype == OBJECT_TABLE) {
                refuse_for_own_table(kMembership,
                                     makeRangeVarFromNameList(castNode(List, alter->object)));
            }
            return;
        }
        case T_CreateStmt:
        case T_CreateForeignTableStmt: {  // which begins with a CreateStmt
            ListCell* cell = nullptr;
            foreach (cell, reinterpret_cast<CreateStmt*>(statement)->inhRelations) {
                refuse_for_own_table(kInheritance, lfirst_node(RangeVar, cell));
            }
            return;
        }
        default:
            return;
    }
}

void guard_object(ObjectAccessType access, Oid catalog, Oid object, int column, void* detail) {
    // REINDEX CONCURRENTLY and VACUUM FULL mark their drops as internal.
    const bool drops = access == OAT_DROP && (static_cast<ObjectAccessDrop*>(detail)->dropflags &
                                              PERFORM_DELETION_INTERNAL) == 0;
    if ((access != OAT_POST_CREATE && !drops) || !OidIsValid(get_namespace_oid("recur", true)) ||
        stands_aside()) {
        return;
    }
    if (!drops) {
        guard_created_object(catalog, object);
    } else if (!is_dropping_extension()) {
        guard_dropped_object(catalog, object, column);
    }
}

}  // namespace recur::hooks
