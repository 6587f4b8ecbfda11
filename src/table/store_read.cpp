// Store: opening tables, scanning and locking.
#include "table/store.h"

namespace recur::store {
namespace {

constexpr int kMostKeys = 4;

IndexScanDesc begin_scan(Relation heap, Relation index, Snapshot snapshot, Keys keys) {
    std::array<ScanKeyData, kMostKeys> conditions{};
    int count = 0;
    for (const Key& key : keys) {
        Assert(count < kMostKeys);
        const int column = key.position - 1;
        const Oid type = index->rd_opcintype[column];
        const bool wants_null = key.strategy == InvalidStrategy;
        const Oid comparison =
            wants_null ? InvalidOid
                       : get_opcode(get_opfamily_member(index->rd_opfamily[column], type, type,
                                                        static_cast<int16>(key.strategy)));
        ScanKeyEntryInitialize(&conditions[count++], wants_null ? SK_ISNULL | SK_SEARCHNULL : 0,
                               static_cast<AttrNumber>(key.position), key.strategy, InvalidOid,
                               index->rd_indcollation[column], comparison, key.value);
    }
#if PG_VERSION_NUM >= 180000
    IndexScanDesc scan = index_beginscan(heap, index, snapshot, nullptr, count, 0);
#else
    IndexScanDesc scan = index_beginscan(heap, index, snapshot, count, 0);
#endif
    index_rescan(scan, conditions.data(), count, nullptr, 0);
    return scan;
}

void read_row(TupleTableSlot* slot, Row& row) {
    heap_deform_tuple(ExecCopySlotHeapTuple(slot), slot->tts_tupleDescriptor, row.values.data(),
                      row.nulls.data());
    row.tid = slot->tts_tid;
}

}  // namespace

// A scan under an MVCC snapshot would take predicate locks, and unrelated SERIALIZABLE jobs would
// then conflict through these tables. Those fetch every version, and next() tests its visibility.
Scan::Scan(Table table, Relation heap, Relation index, Keys keys, ScanDirection direction)
    : table_(table),
      direction_(direction),
      snapshot_(RegisterSnapshot(GetLatestSnapshot())),
      scan_(begin_scan(heap, index, IsolationIsSerializable() ? SnapshotAny : snapshot_, keys)),
      slot_(table_slot_create(heap, nullptr)) {}

// An index scan allocates as it goes, and that must outlive the row.
bool Scan::fetch_version() {
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    const bool found = index_getnext_slot(scan_, direction_, slot_);
    MemoryContextSwitchTo(caller);
    return found;
}

std::optional<Row> Scan::next() {
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        if (!fetch_version()) {
            return std::nullopt;
        }
        if (scan_->xs_snapshot == snapshot_ ||
            table_tuple_satisfies_snapshot(scan_->heapRelation, slot_, snapshot_)) {
            Row row(table_);
            read_row(slot_, row);
            return row;
        }
    }
}

void Scan::end() {
    ExecDropSingleTupleTableSlot(slot_);
    index_endscan(scan_);
    UnregisterSnapshot(snapshot_);
}

bool Store::open() {
    if (!catalog::lock_extension()) {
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
        for (int i = 0; i < table.plan->index_count; i++) {
            if (table.indexes[i] != nullptr) {
                index_close(table.indexes[i], NoLock);
            }
        }
        table_close(table.heap, NoLock);
    }
    FreeExecutorState(estate_);
    PopActiveSnapshot();
}

Store::OpenTable& Store::open_table(Table table) {
    OpenTable& open = tables_[static_cast<int>(table)];
    if (open.heap == nullptr) {
        MemoryContext caller = MemoryContextSwitchTo(estate_->es_query_cxt);
        open.heap = table_open(catalog::table_oid(table), RowExclusiveLock);
        open.plan = &catalog::plan_for(table, open.heap);
        open.indexes = static_cast<Relation*>(palloc0(sizeof(Relation) * open.plan->index_count));
        open.read_slot = table_slot_create(open.heap, nullptr);
        open.write_slot = MakeSingleTupleTableSlot(RelationGetDescr(open.heap), &TTSOpsVirtual);
        MemoryContextSwitchTo(caller);
    }
    return open;
}

Relation Store::index_relation(OpenTable& table, int position) {
    if (table.indexes[position] == nullptr) {
        table.indexes[position] = index_open(table.plan->indexes[position].oid, RowExclusiveLock);
    }
    return table.indexes[position];
}

void Store::warm_up() {
    for (const Table each : {Table::schedules, Table::jobs, Table::requests}) {
        OpenTable& table = open_table(each);
        for (int i = 0; i < table.plan->index_count; i++) {
            Relation index = index_relation(table, i);
            if (index->rd_rel->relam == BTREE_AM_OID) {
                IndexScanDesc scan = begin_scan(table.heap, index, SnapshotAny, {});
                index_getnext_tid(scan, BackwardScanDirection);
                index_endscan(scan);
            }
        }
    }
}

int Store::index_position(const Index& index) {
    const catalog::TablePlan& plan = *open_table(index.table).plan;
    for (int i = 0; i < plan.index_count; i++) {
        if (strcmp(plan.indexes[i].name, index.name) == 0) {
            return i;
        }
    }
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("index \"recur.%s\" does not exist", index.name),
            errhint("Create it again as the extension's install script does."));
}

Scan Store::scan(const Index& index, Keys keys, ScanDirection direction) {
    OpenTable& table = open_table(index.table);
    return {index.table, table.heap, index_relation(table, index_position(index)), keys, direction};
}

std::optional<Row> Store::first(const Index& index, Keys keys, ScanDirection direction) {
    Scan rows = scan(index, keys, direction);
    std::optional<Row> row = rows.next();
    rows.end();
    return row;
}

int64 Store::highest_key(const Index& index) {
    OpenTable& table = open_table(index.table);
    IndexScanDesc scan =
        begin_scan(table.heap, index_relation(table, index_position(index)), SnapshotAny, {});
    scan->xs_want_itup = true;
    index_rescan(scan, nullptr, 0, nullptr, 0);
    int64 highest = 0;
    if (index_getnext_tid(scan, BackwardScanDirection) != nullptr) {
        bool is_null = false;
        highest = DatumGetInt64(index_getattr(scan->xs_itup, 1, scan->xs_itupdesc, &is_null));
    }
    index_endscan(scan);
    return highest;
}

Lock Store::lock(Row& row, Wait wait) {
    OpenTable& table = open_table(row.table);
    TM_FailureData failure;
    ItemPointerData tid = row.tid;
    const TM_Result result = table_tuple_lock(
        table.heap, &tid, GetActiveSnapshot(), table.read_slot, GetCurrentCommandId(true),
        LockTupleNoKeyExclusive, wait == Wait::yes ? LockWaitBlock : LockWaitSkip,
        TUPLE_LOCK_FLAG_FIND_LAST_VERSION, &failure);
    if (result == TM_Ok && failure.traversed) {
        read_row(table.read_slot, row);
        row.tid = tid;
    }
    ExecClearTuple(table.read_slot);
    if (result == TM_WouldBlock) {
        return Lock::busy;
    }
    return result == TM_Ok ? Lock::taken : Lock::gone;
}

bool Store::wait_for_writer(const Index& index, Keys keys) {
    OpenTable& table = open_table(index.table);
    SnapshotData dirty;
    InitDirtySnapshot(dirty);
    IndexScanDesc scan =
        begin_scan(table.heap, index_relation(table, index_position(index)), &dirty, keys);
    const bool found = index_getnext_slot(scan, ForwardScanDirection, table.read_slot);
    ExecClearTuple(table.read_slot);
    index_endscan(scan);

    if (found && dirty.speculativeToken != 0) {
        SpeculativeInsertionWait(dirty.xmin, dirty.speculativeToken);
    } else if (found && TransactionIdIsValid(dirty.xmin)) {
        XactLockTableWait(dirty.xmin, nullptr, nullptr, XLTW_None);
    }
    return found;
}

bool Store::same_value(const Row& left, const Row& right, int position) {
    if (left.nulls[position] || right.nulls[position]) {
        return left.nulls[position] == right.nulls[position];
    }
    const auto* column = TupleDescAttr(RelationGetDescr(open_table(left.table).heap), position);
    return datum_image_eq(left.values[position], right.values[position], column->attbyval,
                          column->attlen);
}

Datum Store::as_composite(const Row& row) {
    TupleDesc columns = RelationGetDescr(open_table(row.table).heap);
    Row copy = row;
    return HeapTupleGetDatum(heap_form_tuple(columns, copy.values.data(), copy.nulls.data()));
}

}  // namespace recur::store
