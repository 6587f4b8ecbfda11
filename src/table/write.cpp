// Store: inserting, updating and deleting, with constraints and indexes kept.
#include "pg/compat.h"
#include "pg/role.h"
#include "table/shortcuts.h"
#include "table/store.h"

namespace recur::table {
namespace {

// Then the row's earlier version holds the key already. Checking for another would visit each of
// its versions that an old snapshot, or this transaction, has kept.
bool keeps_its_key(Relation index, const IndexInfo& info, HeapTuple before, TupleTableSlot* after) {
    if (before == nullptr || !index->rd_index->indisvalid || info.ii_Predicate != NIL ||
        info.ii_Expressions != NIL) {
        return false;
    }
    TupleDesc attributes = after->tts_tupleDescriptor;
    return std::all_of(info.ii_IndexAttrNumbers,
                       info.ii_IndexAttrNumbers + info.ii_NumIndexKeyAttrs, [&](AttrNumber number) {
                           const auto* attribute = TupleDescAttr(attributes, number - 1);
                           bool was_null = false;
                           const Datum was = heap_getattr(before, number, attributes, &was_null);
                           return !was_null && !after->tts_isnull[number - 1] &&
                                  datumIsEqual(was, after->tts_values[number - 1],
                                               attribute->attbyval, attribute->attlen);
                       });
}

}  // namespace

TupleTableSlot* Store::filled_slot(OpenTable& table, const Row& row) {
    TupleTableSlot* slot = ExecClearTuple(table.write_slot);
    TupleDesc attributes = slot->tts_tupleDescriptor;
    if (table.binding->is_identical) {
        std::copy_n(row.values.begin(), attributes->natts, slot->tts_values);
        std::copy_n(row.nulls.begin(), attributes->natts, slot->tts_isnull);
        return ExecStoreVirtualTuple(slot);
    }
    std::fill_n(slot->tts_isnull, attributes->natts, true);
    if (row.stored != nullptr) {
        heap_deform_tuple(row.stored, attributes, slot->tts_values, slot->tts_isnull);
    }
    for (const AnyColumn& column : layout_of(row.table).columns) {
        const int number = table.binding->attributes[column.slot];
        slot->tts_values[number - 1] = row.values[column.slot];
        slot->tts_isnull[number - 1] = row.nulls[column.slot];
    }
    return ExecStoreVirtualTuple(slot);
}

HeapTuple Store::as_tuple(const Row& row) {
    return ExecCopySlotHeapTuple(filled_slot(open_table(row.table), row));
}

TupleTableSlot* Store::checked_slot(OpenTable& table, const Row& row) {
    TupleTableSlot* slot = filled_slot(table, row);
    TupleDesc attributes = slot->tts_tupleDescriptor;
    for (int i = 0; i < attributes->natts; i++) {
        if (slot->tts_isnull[i] && TupleDescAttr(attributes, i)->attnotnull) {
            ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
                    errmsg("null value in column \"%s\" of relation \"%s\" violates not-null "
                           "constraint",
                           NameStr(TupleDescAttr(attributes, i)->attname),
                           RelationGetRelationName(table.heap)));
        }
    }
    ExprContext* context = GetPerTupleExprContext(estate_);
    context->ecxt_scantuple = slot;
    for (int i = 0; i < table.binding->check_count; i++) {
        const BoundCheck& check = table.binding->checks[i];
        if (check.compiled == nullptr && table.checks[i] == nullptr) {
            pg::as_role(table.heap->rd_rel->relowner,
                        [&] { table.checks[i] = ExecPrepareExpr(check.condition, estate_); });
        }
        if (!ExecCheck(check.compiled != nullptr ? check.compiled : table.checks[i], context)) {
            ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
                    errmsg("new row for relation \"%s\" violates check constraint \"%s\"",
                           RelationGetRelationName(table.heap), check.name));
        }
    }
    return slot;
}

// ExecInsertIndexTuples() would open every index and compile every predicate for each transaction.
// Returns false if the index at `may_conflict` may already hold the key.
bool Store::add_to_indexes(OpenTable& table, Write write, HeapTuple before, int may_conflict) {
    bool is_unique = true;
    TupleTableSlot* slot = table.write_slot;
    std::array<Datum, INDEX_MAX_KEYS> values;
    std::array<bool, INDEX_MAX_KEYS> nulls;
    List* with_places = NIL;
    for (int i = 0; i < table.binding->index_count; i++) {
        const IndexInfo& shared = *index_info(table, i);
        if (write == Write::summary_update && !pg::compat::is_summarizing(shared)) {
            continue;
        }
        if (!shared.ii_ReadyForInserts ||
            !ExecQual(shared.ii_PredicateState, GetPerTupleExprContext(estate_))) {
            continue;
        }
        // An access method may cache things in it.
        IndexInfo info = shared;
        info.ii_Context = CurrentMemoryContext;
        FormIndexDatum(&info, slot, estate_, values.data(), nulls.data());

        Relation index = index_relation(table, i);
        IndexUniqueCheck check = info.ii_Unique && !keeps_its_key(index, info, before, slot)
                                     ? UNIQUE_CHECK_YES
                                     : UNIQUE_CHECK_NO;
        check = i == may_conflict ? UNIQUE_CHECK_PARTIAL : check;
        const bool key_unchanged = write != Write::insert && info.ii_Unique;
        const bool alone = index_insert(index, values.data(), nulls.data(), &slot->tts_tid,
                                        table.heap, check, key_unchanged, &info);
        pg::compat::end_index_inserts(index, &info);
        if (const Index* ours = table.binding->indexes[i].named_as;
            ours != nullptr && ours->place_columns > 0) {
            with_places = lappend_int(with_places, i);
        }
        is_unique = is_unique && (alone || i != may_conflict);
    }
    // Only now, since REINDEX CONCURRENTLY may have given another of the indexes that name.
    ListCell* cell = nullptr;
    foreach (cell, with_places) {
        const int i = lfirst_int(cell);
        FormIndexDatum(index_info(table, i), slot, estate_, values.data(), nulls.data());
        note_entry(*table.binding->indexes[i].named_as, index_relation(table, i), values.data(),
                   nulls.data());
    }
    list_free(with_places);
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
bool Store::try_insert(Row& row, const Index& unique) {
    const int position = index_position(unique);
    OpenTable& table = open_table(row.table);
    TupleTableSlot* slot = checked_slot(table, row);
    const uint32 token = SpeculativeInsertionLockAcquire(GetCurrentTransactionId());
    table_tuple_insert_speculative(table.heap, slot, GetCurrentCommandId(true), 0, nullptr, token);
    const bool inserted = add_to_indexes(table, Write::insert, nullptr, position);
    table_tuple_complete_speculative(table.heap, slot, token, inserted);
    SpeculativeInsertionLockRelease(GetCurrentTransactionId());
    finish_write(table, row);
    return inserted;
}

bool Store::write_version(Row& row, Wait wait) {
    OpenTable& table = open_table(row.table);
    TupleTableSlot* slot = checked_slot(table, row);
    using pg::compat::Reindex;
    HeapTuple before = row.stored != nullptr && ItemPointerEquals(&row.stored->t_self, &row.tid)
                           ? row.stored
                           : nullptr;
    const auto which = pg::compat::update_tuple(table.heap, &row.tid, slot, wait == Wait::yes);
    if (!which) {
        return false;
    }
    if (which != Reindex::none) {
        add_to_indexes(table, which == Reindex::all ? Write::update : Write::summary_update,
                       before);
    }
    finish_write(table, row);
    return true;
}

void Store::update(Row& row) {
    if (!write_version(row, Wait::yes)) {
        elog(ERROR, "row of recur.%s was not locked for its update", layout_of(row.table).name);
    }
}

bool Store::try_update(Row& row, Wait wait) {
#ifdef USE_ASSERT_CHECKING
    // table_tuple_update() documents TM_BeingModified for one who does not wait, and returns it,
    // but heap_update() also asserts that it never has to.
    if (wait == Wait::no) {
        return false;
    }
#endif
    return (row.stored->t_data->t_infomask & HEAP_XMAX_INVALID) != 0 && write_version(row, wait);
}

void Store::remove(const Row& row) {
    ItemPointerData tid = row.tid;
    simple_table_tuple_delete(open_table(row.table).heap, &tid, GetActiveSnapshot());
    CommandCounterIncrement();
}

void Store::remove_all(const Index& index, const Keys& keys) {
    for_each(index, keys, [&](Row& row) {
        if (lock(row, Wait::yes) == Lock::taken) {
            remove(row);
        }
        return Next::go_on;
    });
}

}  // namespace recur::table
