// Store: opening tables and indexes, and locking rows.
#include "table/store.h"

#include "pg/role.h"

namespace recur::table {

bool Store::open() {
    const catalog::Installed installed = catalog::lock_extension();
    if (installed == catalog::Installed::unknown) {
        catalog::refuse_unknown_version();
    }
    if (installed == catalog::Installed::no) {
        return false;
    }
    // Reading a toasted value needs an active snapshot.
    PushActiveSnapshot(GetLatestSnapshot());
    estate_ = CreateExecutorState();
    return true;
}

void Store::close() {
    for (OpenTable& table : tables_) {
        if (table.heap == nullptr) {
            continue;
        }
        ExecDropSingleTupleTableSlot(table.read_slot);
        ExecDropSingleTupleTableSlot(table.write_slot);
        for (int i = 0; i < table.binding->index_count; i++) {
            if (table.indexes[i].relation != nullptr) {
                index_close(table.indexes[i].relation, NoLock);
            }
        }
        table_close(table.heap, NoLock);
    }
    FreeExecutorState(estate_);
    PopActiveSnapshot();
}

MemoryContext Store::new_row_memory() {
    return AllocSetContextCreate(CurrentMemoryContext, "pg_recur row", ALLOCSET_DEFAULT_SIZES);
}

Store::OpenTable& Store::open_table(Table table) {
    OpenTable& open = tables_[static_cast<int>(table)];
    if (open.heap == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(memory());
        open.heap = table_open(catalog::table_oid(table), RowExclusiveLock);
        open.binding = &binding_of(table, open.heap);
        open.indexes =
            static_cast<OpenIndex*>(palloc0(sizeof(OpenIndex) * open.binding->index_count));
        open.checks =
            static_cast<ExprState**>(palloc0(sizeof(ExprState*) * open.binding->check_count));
        open.read_slot = table_slot_create(open.heap, nullptr);
        open.write_slot = MakeSingleTupleTableSlot(RelationGetDescr(open.heap), &TTSOpsVirtual);
        MemoryContextSwitchTo(caller);
    }
    return open;
}

Relation Store::index_relation(OpenTable& table, int position) {
    Relation& index = table.indexes[position].relation;
    if (index == nullptr) {
        index = index_open(table.binding->indexes[position].oid, RowExclusiveLock);
    }
    return index;
}

IndexInfo* Store::index_info(OpenTable& table, int position) {
    const BoundIndex& bound = table.binding->indexes[position];
    IndexInfo*& info = table.indexes[position].info;
    if (info == nullptr && bound.is_compiled) {
        info = bound.info;
    } else if (info == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(memory());
        IndexInfo* own = BuildIndexInfo(index_relation(table, position));
        pg::as_role(table.heap->rd_rel->relowner, [&] {
            own->ii_PredicateState = ExecPrepareQual(own->ii_Predicate, estate_);
            own->ii_ExpressionsState = ExecPrepareExprList(own->ii_Expressions, estate_);
        });
        info = own;
        MemoryContextSwitchTo(caller);
    }
    return info;
}

int Store::index_position(const Index& index) {
    OpenTable& table = open_table(index.table);
    BoundIndex* const first = table.binding->indexes;
    BoundIndex* const end = first + table.binding->index_count;
    BoundIndex* bound =
        std::find_if(first, end, [&](const BoundIndex& each) { return each.named_as == &index; });
    if (bound == end) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("index \"recur.%s\" does not exist", index.name),
                errhint("Create it again as the extension's install script does."));
    }
    const auto position = static_cast<int>(bound - first);
    if (!bound->is_checked) {
        check_index(*table.binding, *bound, table.heap, index_relation(table, position), index);
    }
    return position;
}

// Only our own indexes: one that is being built has no pages to read yet.
void Store::warm_up() {
    for (const Index* index : {&schedule::by_id, &schedule::due, &job::by_id, &job::startable,
                               &job::running, &job::turns, &job::history, &job::aging,
                               &job::kept_history, &request::by_job, &step::by_declarer}) {
        const Search search = prepare_search(*index, {});
        IndexScanDesc scan =
            begin_index_scan(search.table->heap, search.index, SnapshotAny, nullptr, 0);
        index_getnext_tid(scan, BackwardScanDirection);
        index_endscan(scan);
    }
}

bool Store::runs_foreign_code(Table table, Span<AnyColumn> changed) {
    const Binding& binding = *open_table(table).binding;
    return binding.runs_foreign_code &&
           (binding.may_refuse_any_update ||
            std::any_of(changed.begin(), changed.end(), [&](const AnyColumn& column) {
                return bms_is_member(
                    binding.attributes[column.slot] - FirstLowInvalidHeapAttributeNumber,
                    binding.foreign_inputs);
            }));
}

// Leaves the row in read_slot, which the caller clears.
Lock Store::lock_tuple(OpenTable& table, ItemPointerData& tid, Wait wait, LockTupleMode mode,
                       uint8 flags) {
    TM_FailureData failure{};
    const TM_Result result = table_tuple_lock(
        table.heap, &tid, GetActiveSnapshot(), table.read_slot, GetCurrentCommandId(true), mode,
        wait == Wait::yes ? LockWaitBlock : LockWaitSkip, flags, &failure);
    if (result == TM_WouldBlock) {
        // For a row that several share, xmax is a MultiXactId, and no transaction's.
        const HeapTupleData* tuple = ExecFetchSlotHeapTuple(table.read_slot, false, nullptr);
        const bool is_shared = (tuple->t_data->t_infomask & HEAP_XMAX_IS_MULTI) != 0;
        blocker_ = is_shared ? InvalidTransactionId : failure.xmax;
        return Lock::busy;
    }
    return result == TM_Ok ? Lock::taken : Lock::gone;
}

bool Store::is_being_changed(const Row& row) {
    HeapTupleHeader header = row.stored->t_data;
    const TransactionId writer = HeapTupleHeaderGetRawXmax(header);
    if ((header->t_infomask & (HEAP_XMAX_INVALID | HEAP_XMAX_IS_MULTI)) != 0 ||
        HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask) ||
        TransactionIdIsCurrentTransactionId(writer) || !TransactionIdIsInProgress(writer)) {
        return false;
    }
    blocker_ = writer;
    return true;
}

Lock Store::lock(Row& row, Wait wait) {
    OpenTable& table = open_table(row.table);
    ItemPointerData tid = row.tid;
    const Lock lock =
        lock_tuple(table, tid, wait, LockTupleNoKeyExclusive, TUPLE_LOCK_FLAG_FIND_LAST_VERSION);
    if (lock == Lock::taken && !ItemPointerEquals(&tid, &row.tid)) {
        read_row(*table.binding, table.read_slot, row);
        row.tid = tid;
    }
    ExecClearTuple(table.read_slot);
    return lock;
}

Lock Store::lock_version(const Row& row, Wait wait, LockTupleMode mode) {
    OpenTable& table = open_table(row.table);
    ItemPointerData tid = row.tid;
    // Only this mode gets past an update that is under way, and must then lock the new version too.
    const uint8 flags = mode == LockTupleKeyShare ? TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS : 0;
    const Lock lock = lock_tuple(table, tid, wait, mode, flags);
    ExecClearTuple(table.read_slot);
    return lock;
}

}  // namespace recur::table
