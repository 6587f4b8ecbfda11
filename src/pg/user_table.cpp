#include "pg/user_table.h"

#include "pg/excerpt.h"

namespace recur::pg {
namespace {

// NIL if it is not a list of names with dots between them.
List* name_parts(const char* name) {
    List* parts = NIL;
    return SplitIdentifierString(pstrdup(name), '.', &parts) ? parts : NIL;
}

bool fits_name(const char* name) { return strlen(name) < NAMEDATALEN; }

Oid find_table(const char* name) {
    List* parts = name_parts(name);
    Oid table = InvalidOid;
    if (list_length(parts) == 1 || list_length(parts) == 2) {
        char* schema = list_length(parts) == 2 ? static_cast<char*>(linitial(parts)) : nullptr;
        table = RangeVarGetRelid(makeRangeVar(schema, static_cast<char*>(llast(parts)), -1), NoLock,
                                 true);
    }
    return OidIsValid(table) || !fits_name(name) ? table : RelnameGetRelid(name);
}

bool is_btree(Oid index) {
    HeapTuple entry = SearchSysCache1(RELOID, ObjectIdGetDatum(index));
    if (!HeapTupleIsValid(entry)) {
        return false;
    }
    const Oid method = reinterpret_cast<Form_pg_class>(GETSTRUCT(entry))->relam;
    ReleaseSysCache(entry);
    return method == BTREE_AM_OID;
}

bool orders_by(Oid index, AttrNumber column) {
    HeapTuple entry = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
    if (!HeapTupleIsValid(entry)) {
        return false;
    }
    const auto* form = reinterpret_cast<Form_pg_index>(GETSTRUCT(entry));
    const bool leads = form->indisvalid && form->indkey.values[0] == column &&
                       heap_attisnull(entry, Anum_pg_index_indpred, nullptr);
    ReleaseSysCache(entry);
    return leads && is_btree(index);
}

void add(Storage& storage, Relation table, const char* column) {
    if (table->rd_rel->relkind == RELKIND_FOREIGN_TABLE) {
        storage.foreign_table = RelationGetRelid(table);
    }
    if (table->rd_rel->relkind != RELKIND_RELATION || RELATION_IS_OTHER_TEMP(table)) {
        return;
    }
    const int64 blocks = RelationGetNumberOfBlocks(table);
    const AttrNumber number = get_attnum(RelationGetRelid(table), column);
    List* indexes = RelationGetIndexList(table);
    // The empty parent of inheritance children needs none.
    bool is_indexed = blocks == 0 && table->rd_rel->relhassubclass;
    ListCell* cell = nullptr;
    foreach (cell, indexes) {
        is_indexed = is_indexed || orders_by(lfirst_oid(cell), number);
    }
    storage.tables++;
    storage.indexed += static_cast<int>(is_indexed);
    storage.all_blocks += blocks;
    storage.most_blocks = std::max(storage.most_blocks, blocks);
}

}  // namespace

Oid checked_table(const char* argument, const char* name, AclMode privileges) {
    const Oid table = find_table(name);
    if (!OidIsValid(table)) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("table \"%s\" does not exist", excerpt(name)),
            errhint("Give %s a table's name as SQL writes it, such as events or app.\"Events\".",
                    argument));
    }
    const char kind = get_rel_relkind(table);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"%s\" is not a table", excerpt(name)),
                errhint("Give %s an ordinary or a partitioned table.", argument));
    }
    if (get_rel_persistence(table) == RELPERSISTENCE_TEMP) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("table \"%s\" is temporary", excerpt(name)),
                errhint("A job runs in another session. Give %s a permanent table.", argument));
    }
    if (pg_class_aclmask(table, GetUserId(), privileges, ACLMASK_ALL) != privileges) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for table %s", get_rel_name(table)),
                errhint("Grant %s on it to the job's owner, %s.",
                        (privileges & ACL_DELETE) != 0 ? "SELECT and DELETE" : "SELECT",
                        quote_identifier(GetUserNameFromId(GetUserId(), false))));
    }
    return table;
}

const char* qualified_table_name(Oid table) {
    const char* name = get_rel_name(table);
    const char* schema = get_namespace_name(get_rel_namespace(table));
    if (name == nullptr || schema == nullptr) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the table has just been dropped"));
    }
    return quote_qualified_identifier(schema, name);
}

AttrNumber find_column(Oid table, const char* name) {
    List* parts = name_parts(name);
    AttrNumber column = list_length(parts) == 1
                            ? get_attnum(table, static_cast<char*>(linitial(parts)))
                            : AttrNumber{InvalidAttrNumber};
    if (column == InvalidAttrNumber && fits_name(name)) {
        column = get_attnum(table, name);
    }
    return std::max<AttrNumber>(column, InvalidAttrNumber);
}

std::optional<Storage> storage_of(Oid table, const char* column, LOCKMODE mode, bool may_wait) {
    Storage storage;
    List* members = find_all_inheritors(table, NoLock, nullptr);
    ListCell* cell = nullptr;
    foreach (cell, members) {
        if (!may_wait && !ConditionalLockRelationOid(lfirst_oid(cell), mode)) {
            return std::nullopt;
        }
        if (Relation member = try_relation_open(lfirst_oid(cell), mode)) {
            add(storage, member, column);
            relation_close(member, NoLock);
        }
    }
    return storage;
}

}  // namespace recur::pg
