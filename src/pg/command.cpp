#include "pg/command.h"

#include "pg/compat.h"
#include "pg/error_callback.h"

namespace recur::pg {
namespace {

// Makes a syntax error point into the command and not into the statement that passed it.
void point_into_command(void* command) {
    const int position = geterrposition();
    if (position > 0) {
        errposition(0);
        internalerrposition(position);
        internalerrquery(static_cast<const char*>(command));
    }
}

void refuse_if_unsupported(Node* statement) {
    if (IsA(statement, CopyStmt) && castNode(CopyStmt, statement)->filename == nullptr) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a job cannot COPY to or from the client"),
                errdetail("A job has no client connection."),
                errhint("Copy to or from a file on the server, or use INSERT."));
    }
    if (IsA(statement, TransactionStmt) &&
        castNode(TransactionStmt, statement)->kind == TRANS_STMT_PREPARE) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a job cannot PREPARE TRANSACTION"),
                errhint("Leave it out: a job's transaction commits when its command ends."));
    }
}

bool is_on(List* options, const char* name) {
    DefElem* option = find_option(options, name);
    return option != nullptr && defGetBoolean(option);
}

// These make or change replication slots on the publisher, which a rollback cannot undo.
bool reaches_publisher(const AlterSubscriptionStmt* statement) {
    switch (statement->kind) {
        case ALTER_SUBSCRIPTION_CONNECTION:
        case ALTER_SUBSCRIPTION_ENABLED:
        case ALTER_SUBSCRIPTION_SKIP:
            return false;
        case ALTER_SUBSCRIPTION_OPTIONS:
            return find_option(statement->options, "failover") != nullptr ||
                   find_option(statement->options, "two_phase") != nullptr;
        default:
            return find_option(statement->options, "refresh") == nullptr ||
                   is_on(statement->options, "refresh");
    }
}

// CLUSTER and REINDEX commit after each table when they are given more than one.
bool means_many_tables(const RangeVar* relation) {
    if (relation == nullptr) {
        return true;
    }
    const char kind = get_rel_relkind(RangeVarGetRelid(relation, NoLock, true));
    return kind == RELKIND_PARTITIONED_TABLE || kind == RELKIND_PARTITIONED_INDEX;
}

bool detaches_concurrently(const AlterTableStmt* statement) {
    const auto* command = linitial_node(AlterTableCmd, statement->cmds);
    return command->subtype == AT_DetachPartition &&
           castNode(PartitionCmd, command->def)->concurrent;
}

// The callers of PreventInTransactionBlock().
bool must_run_alone(Node* statement) {
    if (const auto table = compat::table_to_cluster(statement)) {
        return means_many_tables(*table);
    }
    switch (nodeTag(statement)) {
        case T_AlterSystemStmt:
        case T_CreateSubscriptionStmt:
        case T_CreateTableSpaceStmt:
        case T_CreatedbStmt:
        case T_DropSubscriptionStmt:
        case T_DropTableSpaceStmt:
        case T_DropdbStmt:
            return true;
        case T_AlterDatabaseStmt:
            return find_option(castNode(AlterDatabaseStmt, statement)->options, "tablespace") !=
                   nullptr;
        case T_AlterSubscriptionStmt:
            return reaches_publisher(castNode(AlterSubscriptionStmt, statement));
        case T_AlterTableStmt:
            return detaches_concurrently(castNode(AlterTableStmt, statement));
        case T_DiscardStmt:
            return castNode(DiscardStmt, statement)->target == DISCARD_ALL;
        case T_DropStmt:
            return castNode(DropStmt, statement)->concurrent;
        case T_IndexStmt:
            return castNode(IndexStmt, statement)->concurrent;
        case T_ReindexStmt:
            return is_on(castNode(ReindexStmt, statement)->params, "concurrently") ||
                   means_many_tables(castNode(ReindexStmt, statement)->relation);
        case T_VacuumStmt:
            // A bare ANALYZE in a block would keep its lock on every table until the end.
            return castNode(VacuumStmt, statement)->is_vacuumcmd ||
                   castNode(VacuumStmt, statement)->rels == NIL;
        default:
            return false;
    }
}

StatementKind kind_of_control(const TransactionStmt* statement) {
    if (statement->kind == TRANS_STMT_COMMIT_PREPARED ||
        statement->kind == TRANS_STMT_ROLLBACK_PREPARED) {
        return StatementKind::solitary;
    }
    return statement->kind == TRANS_STMT_COMMIT && !statement->chain ? StatementKind::commit
                                                                     : StatementKind::transaction;
}

}  // namespace

DefElem* find_option(List* options, const char* name) {
    ListCell* cell = nullptr;
    foreach (cell, options) {
        if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0) {
            return lfirst_node(DefElem, cell);
        }
    }
    return nullptr;
}

List* parse_command(const char* command) {
    List* statements = with_error_callback(point_into_command, const_cast<char*>(command),
                                           [&] { return raw_parser(command, RAW_PARSE_DEFAULT); });

    if (statements == NIL) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("command has no statement"),
                errhint("Give the SQL to run, such as 'VACUUM events'."));
    }
    ListCell* cell = nullptr;
    foreach (cell, statements) {
        refuse_if_unsupported(lfirst_node(RawStmt, cell)->stmt);
    }
    return statements;
}

StatementKind kind_of(Node* statement, bool is_whole_command) {
    if (IsA(statement, TransactionStmt)) {
        return kind_of_control(castNode(TransactionStmt, statement));
    }
    if (IsA(statement, CallStmt) || IsA(statement, DoStmt)) {
        return StatementKind::procedure;
    }
    if (must_run_alone(statement)) {
        return StatementKind::solitary;
    }
    // LOCK, which a job may use to wait for others, is refused outside a block.
    return is_whole_command && !IsA(statement, LockStmt) ? StatementKind::lone
                                                         : StatementKind::ordinary;
}

void finalize_if_detach_is_pending(Node* statement) {
    if (!IsA(statement, AlterTableStmt) ||
        !detaches_concurrently(castNode(AlterTableStmt, statement))) {
        return;
    }
    auto* command = linitial_node(AlterTableCmd, castNode(AlterTableStmt, statement)->cmds);
    PartitionCmd* detach = castNode(PartitionCmd, command->def);
    const Oid partition = RangeVarGetRelid(detach->name, NoLock, true);
    if (get_rel_relispartition(partition) && PartitionHasPendingDetach(partition)) {
        command->subtype = AT_DetachPartitionFinalize;
        detach->concurrent = false;
    }
}

bool is_query(const Node* statement) {
    return IsA(statement, SelectStmt) || IsA(statement, InsertStmt) || IsA(statement, UpdateStmt) ||
           IsA(statement, DeleteStmt) || IsA(statement, MergeStmt);
}

bool sets_up_session(const Node* statement) {
    if (IsA(statement, TransactionStmt)) {
        return kind_of_control(reinterpret_cast<const TransactionStmt*>(statement)) !=
               StatementKind::solitary;
    }
    return IsA(statement, VariableSetStmt) || IsA(statement, DiscardStmt) ||
           IsA(statement, LoadStmt);
}

bool imports_snapshot(const Node* statement) {
    const auto* set = reinterpret_cast<const VariableSetStmt*>(statement);
    return IsA(statement, VariableSetStmt) && set->kind == VAR_SET_MULTI &&
           strcmp(set->name, "TRANSACTION SNAPSHOT") == 0;
}

ParamListInfo only_parameter(Datum value, Oid type) {
    ParamListInfo parameters = makeParamList(1);
    parameters->params[0] = {value, false, PARAM_FLAG_CONST, type};
    return parameters;
}

const char* command_tag(const QueryCompletion& completion) {
    const CommandTag tag = completion.commandTag;
    return command_tag_display_rowcount(tag)
               ? psprintf("%s %s" UINT64_FORMAT, GetCommandTagName(tag),
                          tag == CMDTAG_INSERT ? "0 " : "", completion.nprocessed)
               : GetCommandTagName(tag);
}

}  // namespace recur::pg
