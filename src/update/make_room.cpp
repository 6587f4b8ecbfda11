#include "update/make_room.h"

namespace recur::update {
namespace {

// Null if the statement creates no relation, or leaves its name to PostgreSQL.
const char* wanted_name(Node* statement) {
    switch (nodeTag(statement)) {
        case T_CreateStmt:
            return castNode(CreateStmt, statement)->relation->relname;
        case T_CreateSeqStmt:
            return castNode(CreateSeqStmt, statement)->sequence->relname;
        case T_ViewStmt:
            return castNode(ViewStmt, statement)->view->relname;
        case T_IndexStmt: {
            const auto* index = castNode(IndexStmt, statement);
            return index->idxname == nullptr && index->primary
                       ? makeObjectName(index->relation->relname, nullptr, "pkey")
                       : index->idxname;
        }
        default:
            return nullptr;
    }
}

Oid unused_type_oid() {
    for (;;) {
        const Oid oid = GetNewObjectId();
        if (!SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(oid))) {
            return oid;
        }
    }
}

}  // namespace

void free_name_for(Node* statement) {
    const char* name = wanted_name(statement);
    const Oid schema = get_namespace_oid("recur", false);
    const Oid index = name != nullptr ? get_relname_relid(name, schema) : InvalidOid;
    if (get_rel_relkind(index) != RELKIND_INDEX) {
        return;
    }
    const char* free_name = ChooseRelationName(name, nullptr, "yours", schema, true);
    SPI_connect();
    SPI_execute(psprintf("ALTER INDEX recur.%s RENAME TO %s", quote_identifier(name),
                         quote_identifier(free_name)),
                false, 0);
    SPI_finish();
    ereport(WARNING,
            errmsg("index \"recur.%s\" was renamed to \"%s\", because pg_recur needs its name",
                   name, free_name),
            errhint("Drop it if you no longer need it."));
}

std::optional<HiddenUsers> hide_users_of_row_type(Node* statement) {
    if (!IsA(statement, AlterTableStmt)) {
        return std::nullopt;
    }
    const auto* alter = castNode(AlterTableStmt, statement);
    bool adds_column = false;
    ListCell* cell = nullptr;
    foreach (cell, alter->cmds) {
        const AlterTableType type = lfirst_node(AlterTableCmd, cell)->subtype;
        if (type == AT_AlterColumnType) {
            return std::nullopt;  // which the stored values would not survive
        }
        adds_column = adds_column || type == AT_AddColumn;
    }
    if (!adds_column) {
        return std::nullopt;
    }
    const HiddenUsers hidden{
        get_rel_type_id(RangeVarGetRelid(alter->relation, AccessExclusiveLock, false)),
        unused_type_oid()};
    changeDependenciesOn(TypeRelationId, hidden.row_type, hidden.stand_in);
    CommandCounterIncrement();
    return hidden;
}

void show_again(const HiddenUsers& hidden) {
    CommandCounterIncrement();
    changeDependenciesOn(TypeRelationId, hidden.stand_in, hidden.row_type);
    CommandCounterIncrement();
}

void overlook_publications(const PlannedStmt& statement) {
    ListCell* cell = nullptr;
    foreach (cell, statement.resultRelations) {
        const auto* entry = list_nth_node(RangeTblEntry, statement.rtable, lfirst_int(cell) - 1);
        Relation table = table_open(entry->relid, NoLock);
        PublicationDesc unused;
        RelationBuildPublicationDesc(table, &unused);
        // The check reads this session's cached verdict, which is dropped after the statement.
        if (PublicationDesc* verdict = table->rd_pubdesc) {
            verdict->rf_valid_for_update = verdict->rf_valid_for_delete = true;
            verdict->cols_valid_for_update = verdict->cols_valid_for_delete = true;
            CacheInvalidateRelcache(table);
        }
        table_close(table, NoLock);
    }
}

}  // namespace recur::update
