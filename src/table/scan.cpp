// Store: searching the indexes.
#include "pg/compat.h"
#include "pg/role.h"
#include "table/shortcuts.h"
#include "table/store.h"

namespace recur::table {
namespace {

int column_in(const BoundIndex& index, const AnyColumn& column) {
    const auto* found = std::find(index.slots.begin(), index.slots.end(), column.slot);
    return found != index.slots.end() ? static_cast<int>(found - index.slots.begin()) : -1;
}

// Returns every version of a row that anyone could still see.
Snapshot all_versions(Relation heap) {
    auto* snapshot = static_cast<Snapshot>(palloc0(sizeof(SnapshotData)));
    InitNonVacuumableSnapshot(*snapshot, GlobalVisTestFor(heap));
    return snapshot;
}

void deform(const Binding& binding, TupleDesc attributes, Row& row) {
    if (binding.is_identical) {
        heap_deform_tuple(row.stored, attributes, row.values.data(), row.nulls.data());
        return;
    }
    auto* values = static_cast<Datum*>(palloc(sizeof(Datum) * attributes->natts));
    auto* nulls = static_cast<bool*>(palloc(sizeof(bool) * attributes->natts));
    heap_deform_tuple(row.stored, attributes, values, nulls);
    for (const AnyColumn& column : layout_of(row.table).columns) {
        const int number = binding.attributes[column.slot];
        row.set_datum(column, {values[number - 1], nulls[number - 1]});
    }
}

}  // namespace

IndexScanDesc begin_index_scan(Relation heap, Relation index, Snapshot snapshot, ScanKeyData* keys,
                               int key_count, bool wants_values) {
    IndexScanDesc scan = pg::compat::begin_index_scan(heap, index, snapshot, key_count);
    scan->xs_want_itup = wants_values;
    index_rescan(scan, keys, key_count, nullptr, 0);
    return scan;
}

void read_row(const Binding& binding, TupleTableSlot* slot, Row& row) {
    row.stored = ExecCopySlotHeapTuple(slot);
    row.tid = slot->tts_tid;
    deform(binding, slot->tts_tupleDescriptor, row);
}

Row Store::copy(const Row& row, MemoryContext memory) {
    const OpenTable& table = open_table(row.table);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Row result = row;
    result.stored = heap_copytuple(row.stored);
    deform(*table.binding, RelationGetDescr(table.heap), result);
    MemoryContextSwitchTo(caller);
    return result;
}

void Store::detoast(Row& row) {
    const OpenTable& table = open_table(row.table);
    if (HeapTupleHasExternal(row.stored)) {
        row.stored = toast_flatten_tuple(row.stored, RelationGetDescr(table.heap));
        deform(*table.binding, RelationGetDescr(table.heap), row);
    }
}

// A scan under an MVCC snapshot would take predicate locks, and unrelated SERIALIZABLE jobs would
// then conflict through these tables. Those too fetch every version, and presence() tests it.
Scan::Scan(const Index& index, const Binding* binding, Relation heap, Relation index_relation,
           ScanKeyData* keys, int key_count, const View& view)
    : table_(index.table),
      binding_(binding),
      view_(view),
      // An earlier snapshot may still see what is known to be dead.
      shortcuts_(view.snapshot == nullptr
                     ? Shortcuts::create(index, index_relation, keys, key_count, view.direction)
                     : nullptr),
      slot_(table_slot_create(heap, nullptr)) {
    view_.snapshot =
        RegisterSnapshot(view.snapshot != nullptr ? view.snapshot : GetLatestSnapshot());
    if (is_watched()) {
        shortcuts_->after_snapshot();
    }
    const bool tests_itself = view.with_uncommitted || is_watched() || IsolationIsSerializable();
    scan_ = begin_index_scan(heap, index_relation,
                             tests_itself ? all_versions(heap) : view_.snapshot, keys, key_count);
}

bool Scan::is_watched() const { return shortcuts_ != nullptr && shortcuts_->is_watched(); }

// index_getnext_slot(), but it counts the entries that PostgreSQL has to keep.
bool Scan::fetch_version() {
    while (scan_->xs_heap_continue || index_getnext_tid(scan_, view_.direction) != nullptr) {
        if (index_fetch_heap(scan_, slot_)) {
            return true;
        }
        if (shortcuts_ != nullptr && !is_watched() && !scan_->kill_prior_tuple) {
            shortcuts_->count_dead();
        }
    }
    return false;
}

bool Scan::jump() {
    std::array<ScanKeyData, Shortcuts::kMostKeys> keys;
    const int count = is_watched() ? shortcuts_->next_keys(keys) : 0;
    if (count > 0) {
        IndexScanDesc ended =
            std::exchange(scan_, begin_index_scan(scan_->heapRelation, scan_->indexRelation,
                                                  scan_->xs_snapshot, keys.data(), count));
        index_endscan(ended);
    }
    return count > 0;
}

// Nothing for a version that is dead.
std::optional<Presence> Scan::presence() const {
    if (scan_->xs_snapshot == view_.snapshot) {
        return Presence::settled;
    }
    const bool is_visible =
        table_tuple_satisfies_snapshot(scan_->heapRelation, slot_, view_.snapshot);
    if (is_visible && !view_.with_uncommitted) {
        return Presence::settled;
    }
    if (is_visible) {
        SnapshotData dirty;
        InitDirtySnapshot(dirty);
        return table_tuple_satisfies_snapshot(scan_->heapRelation, slot_, &dirty) &&
                       !TransactionIdIsValid(dirty.xmax)
                   ? Presence::settled
                   : Presence::leaving;
    }
    const TransactionId writer =
        HeapTupleHeaderGetXmin(ExecFetchSlotHeapTuple(slot_, false, nullptr)->t_data);
    return !TransactionIdIsCurrentTransactionId(writer) && XidInMVCCSnapshot(writer, view_.snapshot)
               ? std::optional(Presence::arriving)
               : std::nullopt;
}

std::optional<Presence> Scan::next_live_version() {
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        if (!fetch_version()) {
            if (!jump()) {
                return std::nullopt;
            }
        } else if (const auto found = presence()) {
            if (is_watched()) {
                shortcuts_->pass_live(slot_);
            }
            if (*found != Presence::arriving || view_.with_uncommitted) {
                return found;
            }
        } else if (is_watched() && shortcuts_->pass_dead(slot_)) {
            jump();
        } else if (shortcuts_ != nullptr && !is_watched()) {
            shortcuts_->count_dead();
        }
    }
}

// An index scan allocates as it goes, and that must outlive the row.
std::optional<Row> Scan::next() {
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    const auto found = next_live_version();
    MemoryContextSwitchTo(caller);
    std::optional<Row> row;
    if (found) {
        read_row(*binding_, slot_, row.emplace(table_));
        row->presence = *found;
    }
    return row;
}

void Scan::end() {
    if (shortcuts_ != nullptr) {
        pfree(shortcuts_);
    }
    Snapshot own = scan_->xs_snapshot != view_.snapshot ? scan_->xs_snapshot : nullptr;
    ExecDropSingleTupleTableSlot(slot_);
    index_endscan(scan_);
    UnregisterSnapshot(view_.snapshot);
    if (own != nullptr) {
        pfree(own);
    }
}

Store::Search Store::prepare_search(const Index& index, const Keys& keys) {
    const int position = index_position(index);
    Search search;
    search.table = &open_table(index.table);
    search.index = index_relation(*search.table, position);
    for (const Key& key : keys) {
        const int column = column_in(search.table->binding->indexes[position], *key.column);
        Assert(column >= 0);
        fill_scan_key(search.keys[search.key_count++], search.index, column, key);
    }
    return search;
}

Scan Store::scan(const Index& index, const Keys& keys, const View& view) {
    Search search = prepare_search(index, keys);

    return {index,        search.table->binding, search.table->heap,
            search.index, search.keys.data(),    search.key_count,
            view};
}

std::optional<Row> Store::first(const Index& index, const Keys& keys, const View& view) {
    Scan rows = scan(index, keys, view);
    std::optional<Row> row = rows.next();
    rows.end();
    return row;
}

std::optional<Row> Store::fetch(Table table, ItemPointerData place) {
    const OpenTable& open = open_table(table);
    std::optional<Row> row;
    if (ItemPointerGetBlockNumber(&place) < RelationGetNumberOfBlocks(open.heap) &&
        table_tuple_fetch_row_version(open.heap, &place, SnapshotSelf, open.read_slot)) {
        read_row(*open.binding, open.read_slot, row.emplace(table));
        ExecClearTuple(open.read_slot);
    }
    return row;
}

// From the first index entry that matches, whether or not its row is visible.
std::optional<NullableDatum> Store::first_value(const Index& index, const Keys& keys,
                                                const AnyColumn& column, ScanDirection direction) {
    CHECK_FOR_INTERRUPTS();
    Search search = prepare_search(index, keys);

    const int number = column_in(search.table->binding->indexes[index_position(index)], column);
    IndexScanDesc scan = begin_index_scan(search.table->heap, search.index, SnapshotAny,
                                          search.keys.data(), search.key_count, true);
    std::optional<NullableDatum> found;
    if (index_getnext_tid(scan, direction) != nullptr) {
        NullableDatum datum{};
        datum.value = index_getattr(scan->xs_itup, number + 1, scan->xs_itupdesc, &datum.isnull);
        const auto* attribute = TupleDescAttr(scan->xs_itupdesc, number);
        if (!datum.isnull) {
            datum.value = is_role_oid(search.index, number)
                              ? pg::role_datum(DatumGetObjectId(datum.value))
                              : datumCopy(datum.value, attribute->attbyval, attribute->attlen);
        }
        found = datum;
    }
    index_endscan(scan);
    return found;
}

// NULL sorts last, and no comparison finds it.
std::optional<Key> Store::next_value(const Index& index, const Keys& keys, const AnyColumn& column,
                                     const std::optional<Key>& previous) {
    const auto first_with = [&](const Keys& all) {
        return first_value(index, all, column, ForwardScanDirection);
    };
    std::optional<NullableDatum> value;
    if (!previous) {
        value = first_with(keys);
    } else if (!previous->value.isnull) {
        value = first_with(keys.with({&column, BTGreaterStrategyNumber, previous->value}));
        value = value ? value : first_with(keys.with(is_null(column)));
    }
    return value ? std::optional(Key{&column, BTEqualStrategyNumber, *value}) : std::nullopt;
}

bool Store::wait_for_writer(const Index& unique, const Keys& keys) {
    Search search = prepare_search(unique, keys);
    OpenTable& table = open_table(unique.table);
    SnapshotData dirty;
    InitDirtySnapshot(dirty);
    IndexScanDesc scan =
        begin_index_scan(table.heap, search.index, &dirty, search.keys.data(), search.key_count);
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

}  // namespace recur::table
