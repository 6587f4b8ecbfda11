#include "pg_cron/backlog.h"

namespace recur::pg_cron {
namespace {

// Rows that came in a row, from one relation and subtransaction.
struct Batch {
    void (*take)(const ViewRow&);
    SubTransactionId subtransaction;
    TupleDesc shape;
    Tuplestorestate* rows;
};

List* batches = NIL;  // in TopTransactionContext

void take_all(const Batch& batch) {
    TupleTableSlot* slot = MakeSingleTupleTableSlot(batch.shape, &TTSOpsMinimalTuple);
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "pg_recur_cron row", ALLOCSET_DEFAULT_SIZES);
    while (tuplestore_gettupleslot(batch.rows, true, false, slot)) {
        CHECK_FOR_INTERRUPTS();
        MemoryContext caller = MemoryContextSwitchTo(memory);
        PushActiveSnapshot(GetTransactionSnapshot());
        batch.take({batch.shape, ExecCopySlotHeapTuple(slot)});
        PopActiveSnapshot();
        MemoryContextSwitchTo(caller);
        MemoryContextReset(memory);
    }
    MemoryContextDelete(memory);
    ExecDropSingleTupleTableSlot(slot);
    tuplestore_end(batch.rows);
}

void at_transaction_event(XactEvent event, void* /*unused*/) {
    List* all = std::exchange(batches, NIL);
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
        ListCell* cell = nullptr;
        foreach (cell, all) {
            take_all(*static_cast<Batch*>(lfirst(cell)));
        }
    }
}

void at_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/,
                             void* /*unused*/) {
    while (event == SUBXACT_EVENT_ABORT_SUB && batches != NIL &&
           static_cast<Batch*>(llast(batches))->subtransaction >= id) {
        tuplestore_end(static_cast<Batch*>(llast(batches))->rows);
        batches = list_delete_last(batches);
    }
}

Batch* add_batch(const ViewRow& row, void (*take)(const ViewRow&)) {
    MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
    // The store's file belongs to whoever is the owner now.
    ResourceOwner owner = std::exchange(CurrentResourceOwner, TopTransactionResourceOwner);
    auto* batch = static_cast<Batch*>(palloc(sizeof(Batch)));
    *batch = {take, GetCurrentSubTransactionId(), CreateTupleDescCopy(row.shape),
              tuplestore_begin_heap(false, false, work_mem)};
    batches = lappend(batches, batch);
    CurrentResourceOwner = owner;
    MemoryContextSwitchTo(caller);
    return batch;
}

}  // namespace

void take_at_commit(const ViewRow& row, void (*take)(const ViewRow&)) {
    static bool is_registered = false;
    if (!std::exchange(is_registered, true)) {
        RegisterXactCallback(at_transaction_event, nullptr);
        RegisterSubXactCallback(at_subtransaction_event, nullptr);
    }
    Batch* batch = batches != NIL ? static_cast<Batch*>(llast(batches)) : nullptr;
    if (batch == nullptr || batch->take != take ||
        batch->subtransaction != GetCurrentSubTransactionId() ||
        !equalTupleDescs(batch->shape, CreateTupleDescCopy(row.shape))) {
        batch = add_batch(row, take);
    }
    // The table that holds a long value may be gone by the commit.
    tuplestore_puttuple(batch->rows, HeapTupleHasExternal(row.tuple)
                                         ? toast_flatten_tuple(row.tuple, row.shape)
                                         : row.tuple);
}

}  // namespace recur::pg_cron
