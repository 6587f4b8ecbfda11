#include "new_rows/source.h"

#include "pg/array.h"
#include "pg/text.h"
#include "pg/user_table.h"

namespace recur::new_rows {
namespace {

struct Numbering {
    int columns = 0;
    const char* column = nullptr;
    Oid sequence = InvalidOid;
};

// It goes by the default and not by who owns the sequence, which for a partition or a table made
// with LIKE is another table.
Oid sequence_behind(Relation table, AttrNumber column) {
    Node* value = strip_implicit_coercions(build_column_default(table, column));
    if (value != nullptr && IsA(value, NextValueExpr)) {
        return castNode(NextValueExpr, value)->seqid;
    }
    if (value == nullptr || !IsA(value, FuncExpr) ||
        castNode(FuncExpr, value)->funcid != F_NEXTVAL) {
        return InvalidOid;
    }
    auto* argument = static_cast<Node*>(linitial(castNode(FuncExpr, value)->args));
    const Oid sequence = IsA(argument, Const) && !castNode(Const, argument)->constisnull
                             ? DatumGetObjectId(castNode(Const, argument)->constvalue)
                             : InvalidOid;
    return get_rel_relkind(sequence) == RELKIND_SEQUENCE ? sequence : InvalidOid;
}

Numbering numbering_of(Relation table) {
    Numbering numbering;
    TupleDesc columns = RelationGetDescr(table);
    for (int i = 0; i < columns->natts; i++) {
        const auto* column = TupleDescAttr(columns, i);
        const Oid type = column->atttypid;
        if (type != INT8OID && type != INT4OID && type != INT2OID) {
            continue;
        }
        if (const Oid sequence = sequence_behind(table, column->attnum)) {
            numbering = {numbering.columns + 1, pstrdup(NameStr(column->attname)), sequence};
        }
    }
    return numbering;
}

// False if it would have to wait. `look` gets null for a relation that has gone.
template <typename Look>
bool with_relation(Oid id, bool may_wait, Look look) {
    if (may_wait) {
        LockRelationOid(id, AccessShareLock);
    } else if (!ConditionalLockRelationOid(id, AccessShareLock)) {
        return false;
    }
    Relation relation = try_relation_open(id, NoLock);
    look(relation);
    if (relation != nullptr) {
        relation_close(relation, NoLock);
    }
    UnlockRelationOid(id, AccessShareLock);
    return true;
}

bool is_subscribed(Oid table) {
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_subscription_rel_srrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(table));
    Relation catalog = table_open(SubscriptionRelRelationId, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(catalog, SubscriptionRelSrrelidSrsubidIndexId, true, nullptr, 1, &key);
    const bool found = HeapTupleIsValid(systable_getnext(scan));
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return found;
}

Problem subscription_problem(const char* table) {
    return {psprintf("table %s gets its rows from a subscription", table),
            "Replication does not move its sequence. Run the schedule on the publisher."};
}

std::optional<Problem> read_table(Source& source, Relation table, const char* name, Oid owner) {
    if (table == nullptr) {
        return Problem{psprintf("table %s does not exist", name),
                       "If it has been renamed, give the schedule its new name as new_rows_of."};
    }
    if (pg_class_aclcheck(source.table, owner, ACL_SELECT) != ACLCHECK_OK) {
        return Problem{psprintf("permission denied for table %s", name),
                       "Grant SELECT on it to the schedule's owner."};
    }
    const Numbering numbering = numbering_of(table);
    if (numbering.columns != 1) {
        return Problem{psprintf("table %s has %s identity or serial column", name,
                                numbering.columns == 0 ? "no" : "more than one"),
                       "It needs exactly one, such as id bigint GENERATED ALWAYS AS IDENTITY."};
    }
    if (is_subscribed(source.table)) {
        return subscription_problem(name);
    }
    source.column = numbering.column;
    source.sequence = numbering.sequence;
    return std::nullopt;
}

// From its page, since pg_sequence_last_value() takes the lock that marks a writer.
int64 last_given_out(Relation sequence) {
    const Buffer buffer = ReadBuffer(sequence, 0);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    Page page = BufferGetPage(buffer);
    HeapTupleData tuple{};
    tuple.t_data = reinterpret_cast<HeapTupleHeader>(
        PageGetItem(page, PageGetItemId(page, FirstOffsetNumber)));
    const auto* state = reinterpret_cast<Form_pg_sequence_data>(GETSTRUCT(&tuple));
    const int64 last = state->is_called || state->last_value == PG_INT64_MIN
                           ? state->last_value
                           : state->last_value - 1;
    UnlockReleaseBuffer(buffer);
    return last;
}

std::optional<Problem> read_sequence(Source& source, Relation sequence) {
    HeapTuple entry = SearchSysCache1(SEQRELID, ObjectIdGetDatum(source.sequence));
    if (!HeapTupleIsValid(entry)) {
        return Problem{"the table's sequence has just been dropped", "Give the table another."};
    }
    const FormData_pg_sequence form = *reinterpret_cast<Form_pg_sequence>(GETSTRUCT(entry));
    ReleaseSysCache(entry);
    source.least_id = form.seqmin;
    source.last_id = last_given_out(sequence);

    const char* name = quote_qualified_identifier(
        get_namespace_name(RelationGetNamespace(sequence)), RelationGetRelationName(sequence));
    const auto problem = [&](const char* fault, const char* cure) {
        return Problem{psprintf("sequence %s has %s", name, fault),
                       psprintf("New rows are told by ids that are given out in order. Run ALTER "
                                "SEQUENCE %s %s.",
                                name, cure)};
    };
    if (form.seqcache != 1) {
        return problem("a CACHE above 1", "CACHE 1");
    }
    if (form.seqcycle) {
        return problem("CYCLE", "NO CYCLE");
    }
    if (form.seqincrement != 1) {
        return problem("an increment other than 1", "INCREMENT 1");
    }
    return std::nullopt;
}

// nextval() holds RowExclusiveLock on the sequence until its top transaction ends.
template <typename Test>
Datum lock_holders(Oid sequence, Test is_wanted) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, sequence);
    int count = 0;
    const VirtualTransactionId* holders = GetLockConflicts(&tag, ShareLock, &count);
    ArrayBuildState* names = initArrayResult(TEXTOID, CurrentMemoryContext, true);
    std::for_each_n(holders, count, [&](const VirtualTransactionId& holder) {
        const auto [process, number] = holder;
        const char* name = psprintf("%d/%u", process, number);
        if (is_wanted(holder, name)) {
            accumArrayResult(names, pg::text_datum(name), false, TEXTOID, CurrentMemoryContext);
        }
    });
    return makeArrayResult(names, CurrentMemoryContext);
}

}  // namespace

void raise_problem(const Problem& problem, int sqlstate) {
    ereport(ERROR, errcode(sqlstate), errmsg("%s", problem.message), errhint("%s", problem.hint));
}

const RangeVar* read_table_name(std::string_view name) {
    List* parts = NIL;
    if (!SplitIdentifierString(pg::c_string(name), '.', &parts) || list_length(parts) != 2) {
        return nullptr;
    }
    return makeRangeVar(static_cast<char*>(linitial(parts)), static_cast<char*>(lsecond(parts)),
                        -1);
}

Oid table_named(const RangeVar* name) {
    return name != nullptr
               ? get_relname_relid(name->relname, get_namespace_oid(name->schemaname, true))
               : InvalidOid;
}

std::optional<Source> find_source(std::string_view name, Oid owner, bool may_wait) {
    Source source;
    source.table = table_named(read_table_name(name));
    const auto look_at_table = [&](Relation table) {
        source.problem = read_table(source, table, pg::c_string(name), owner);
    };
    const auto look_at_sequence = [&](Relation sequence) {
        source.problem = read_sequence(source, sequence);
    };
    const bool is_read =
        with_relation(source.table, may_wait, look_at_table) &&
        (source.problem || with_relation(source.sequence, may_wait, look_at_sequence));
    return is_read ? std::optional(source) : std::nullopt;
}

std::optional<Problem> problem_with_partitions(const Source& source) {
    List* members = find_all_inheritors(source.table, AccessShareLock, nullptr);
    ListCell* cell = nullptr;
    for_each_from(cell, members, 1) {
        const Oid id = lfirst_oid(cell);
        Relation member = table_open(id, NoLock);
        const AttrNumber column = get_attnum(id, source.column);
        const Oid sequence = sequence_behind(member, column);
        table_close(member, NoLock);
        const char* name = pg::qualified_table_name(id);
        if (is_subscribed(id)) {
            return subscription_problem(name);
        }
        if (OidIsValid(sequence) && sequence != source.sequence) {
            return Problem{
                psprintf("table %s takes its ids from another sequence than its parent", name),
                psprintf(
                    "Drop the identity of its column %s, or give that the default nextval(%s).",
                    quote_identifier(source.column),
                    quote_literal_cstr(pg::qualified_table_name(source.sequence)))};
        }
    }
    return std::nullopt;
}

std::optional<Problem> problem_of(const Source& source, std::optional<int64> bookmark) {
    if (source.problem || !bookmark || source.last_id >= *bookmark) {
        return source.problem;
    }
    return Problem{psprintf("the table's sequence has gone back to " INT64_FORMAT
                            ", below the bookmark at " INT64_FORMAT,
                            source.last_id, *bookmark),
                   "Rows up to the bookmark would be missed. Move the sequence on with setval(), "
                   "or the bookmark back with recur.set_bookmark()."};
}

const char* id_column_of(Relation table) {
    const Numbering numbering = numbering_of(table);
    return numbering.columns == 1 ? numbering.column : nullptr;
}

Datum writers_of(const Source& source) {
    return lock_holders(source.sequence,
                        [](const VirtualTransactionId&, const char*) { return true; });
}

// A prepared transaction keeps its name until the server restarts or fails over. It then gets one
// of another form, and all such are taken to have been noted.
Datum writers_still_open(const Source& source, Datum noted) {
    return lock_holders(source.sequence, [&](const VirtualTransactionId& holder, const char* name) {
        bool is_noted = VirtualTransactionIdIsRecoveredPreparedXact(holder);
        pg::for_each_element(noted, [&](NullableDatum each) {
            is_noted = is_noted || (!each.isnull && pg::text_view(each.value) == name);
        });
        return is_noted;
    });
}

}  // namespace recur::new_rows
