// Store: inserting, updating and deleting, with constraints and indexes kept.
#include "table/store.h"

namespace recur::store {

TupleTableSlot* Store::checked_slot(OpenTable& table, const Row& row) {
    TupleTableSlot* slot = ExecClearTuple(table.write_slot);
    TupleDesc columns = slot->tts_tupleDescriptor;
    std::copy_n(row.values.begin(), columns->natts, slot->tts_values);
    std::copy_n(row.nulls.begin(), columns->natts, slot->tts_isnull);
    ExecStoreVirtualTuple(slot);

    for (int i = 0; i < columns->natts; i++) {
        if (row.nulls[i] && TupleDescAttr(columns, i)->attnotnull) {
            ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
                    errmsg("null value in column \"%s\" of relation \"%s\" violates not-null "
                           "constraint",
                           NameStr(TupleDescAttr(columns, i)->attname),
                           RelationGetRelationName(table.heap)));
        }
    }
    ExprContext* context = GetPerTupleExprContext(estate_);
    context->ecxt_scantuple = slot;
    for (int i = 0; i < table.plan->check_count; i++) {
        const catalog::CheckPlan& check = table.plan->checks[i];
        if (!ExecCheck(check.condition, context)) {
            ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
                    errmsg("new row for relation \"%s\" violates check constraint \"%s\"",
                           RelationGetRelationName(table.heap), check.name));
        }
    }
    return slot;
}

// ExecInsertIndexTuples() would open every index and compile every predicate for each transaction.
// Returns false if the index at `may_conflict` may already hold the key.
bool Store::add_to_indexes(OpenTable& table, Write write, int may_conflict) {
    bool is_unique = true;
    TupleTableSlot* slot = table.write_slot;
    for (int i = 0; i < table.plan->index_count; i++) {
        IndexInfo info = *table.plan->indexes[i].info;
        info.ii_Context = CurrentMemoryContext;
#if PG_VERSION_NUM >= 160000
        if (write == Write::summary_update && !info.ii_Summarizing) {
            continue;
        }
#endif
        if (!info.ii_ReadyForInserts ||
            !ExecQual(info.ii_PredicateState, GetPerTupleExprContext(estate_))) {
            continue;
        }
        std::array<Datum, INDEX_MAX_KEYS> values;
        std::array<bool, INDEX_MAX_KEYS> nulls;
        FormIndexDatum(&info, slot, estate_, values.data(), nulls.data());

        IndexUniqueCheck check = info.ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO;
        check = i == may_conflict ? UNIQUE_CHECK_PARTIAL : check;
        const bool key_unchanged = write != Write::insert && info.ii_Unique;
        Relation index = index_relation(table, i);
        const bool alone = index_insert(index, values.data(), nulls.data(), &slot->tts_tid,
                                        table.heap, check, key_unchanged, &info);
#if PG_VERSION_NUM >= 170000
        index_insert_cleanup(index, &info);
#endif
        is_unique = is_unique && (alone || i != may_conflict);
    }
    return is_unique;
}

void Store::finish_write(OpenTable& table, Row& row) {
    row.tid = table.write_slot->tts_tid;
    ResetPerTupleExprContext(estate_);
    CommandCounterIncrement();
}

void Store::insert(Row& row) {
    OpenTable& table = open_table(row.table);
    simple_table_tuple_insert(table.heap, checked_slot(table, row));
    add_to_indexes(table, Write::insert);
    finish_write(table, row);
}

// The protocol of INSERT ... ON CONFLICT DO NOTHING.
bool Store::insert_unless_taken(Row& row, const Index& unique, Keys keys) {
    if (wait_for_writer(unique, keys)) {
        return false;
    }
    OpenTable& table = open_table(row.table);
    TupleTableSlot* slot = checked_slot(table, row);
    const uint32 token = SpeculativeInsertionLockAcquire(GetCurrentTransactionId());
    table_tuple_insert_speculative(table.heap, slot, GetCurrentCommandId(true), 0, nullptr, token);
    const bool inserted = add_to_indexes(table, Write::insert, index_position(unique));
    table_tuple_complete_speculative(table.heap, slot, token, inserted);
    SpeculativeInsertionLockRelease(GetCurrentTransactionId());
    finish_write(table, row);
    return inserted;
}

void Store::update(Row& row) {
    OpenTable& table = open_table(row.table);
    TupleTableSlot* slot = checked_slot(table, row);
#if PG_VERSION_NUM >= 160000
    TU_UpdateIndexes which = TU_None;
    simple_table_tuple_update(table.heap, &row.tid, slot, GetActiveSnapshot(), &which);
    if (which != TU_None) {
        add_to_indexes(table, which == TU_All ? Write::update : Write::summary_update);
    }
#else
    bool moved = false;
    simple_table_tuple_update(table.heap, &row.tid, slot, GetActiveSnapshot(), &moved);
    if (moved) {
        add_to_indexes(table, Write::update);
    }
#endif
    finish_write(table, row);
}

void Store::remove(const Row& row) {
    ItemPointerData tid = row.tid;
    simple_table_tuple_delete(open_table(row.table).heap, &tid, GetActiveSnapshot());
    CommandCounterIncrement();
}

}  // namespace recur::store
